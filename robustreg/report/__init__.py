"""Results as tables, JSON, CSV, plots and a page."""
