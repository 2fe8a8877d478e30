"""Recognise skeletons, and retarget motion between them."""
