"""The default for a table with about as many columns as rows, or more."""
