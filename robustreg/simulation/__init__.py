"""Problems whose answer is known, and the methods compared on them."""
