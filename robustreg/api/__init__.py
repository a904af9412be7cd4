"""What programs call: `fit`, its result, the saved model and the scikit-learn estimator."""
