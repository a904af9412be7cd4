"""Gaussian widths, their fixed points, and the Rademacher averages that they replace."""
