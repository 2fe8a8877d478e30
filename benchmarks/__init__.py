"""Measure limen's accuracy and speed. Run each from the root: `python -m benchmarks.NAME`."""
