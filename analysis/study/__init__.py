"""Run a study's whole analysis, and write its warnings and methods text."""
