"""Fit one curve to each participant and condition."""
