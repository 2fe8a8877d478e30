"""Readers of motion files. Each gives a `Recording`, in the file's own units and axes."""
