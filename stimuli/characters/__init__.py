"""Bodies for skeletons."""
