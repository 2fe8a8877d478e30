"""Read Wavefront OBJ meshes, with their MTL materials."""

from .reader import read_obj

__all__ = ["read_obj"]
