"""Data files, covariance files and saved models."""
