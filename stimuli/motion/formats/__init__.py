"""Readers of motion files. Each returns a `Recording`, in the file's own units and axes."""
