"""Blend clips, join them by transitions, and vary the style of a gait."""
