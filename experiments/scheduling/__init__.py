"""Decide the order of trials, with practice and catch trials."""
