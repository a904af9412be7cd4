"""Finite sets of candidates in T, for the tournament to judge."""
