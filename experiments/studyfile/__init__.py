"""Read a study from TOML or a spreadsheet; write its schema and template."""
