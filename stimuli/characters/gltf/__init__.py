"""Read characters and objects from glTF files."""
