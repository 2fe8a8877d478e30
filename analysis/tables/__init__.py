"""Read a CSV, Excel or JSON file into cells of text, and parse cells as numbers."""
