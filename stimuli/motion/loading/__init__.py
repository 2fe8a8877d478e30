"""Load a clip by name, and normalise its units, up axis and floor."""
