"""What a fit found, in the terms that users and reports read."""
