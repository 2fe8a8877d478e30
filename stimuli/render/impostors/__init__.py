"""Impostors. `views`, `atlas` and `billboards` are pure geometry; the others need OpenGL."""
