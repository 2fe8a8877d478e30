"""Displays that need no window, and the preloading of stimuli."""
