"""Simplify meshes to a level of detail."""
