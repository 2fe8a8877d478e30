"""Reads glTF 2.0, as .gltf or .glb, in the file's own world units."""

from .reader import read_gltf

__all__ = ["read_gltf"]
