"""Measurements that anyone can rerun: python -m benchmarks.NAME, from the project's root."""
