"""Skeletons, clips, and how they are read, made and played."""
