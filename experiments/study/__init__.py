"""A whole study: its blocks, groups, display settings and plugins."""
