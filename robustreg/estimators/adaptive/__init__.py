"""The default for a table with enough rows: pilot fits, their blend, and shrinkage."""
