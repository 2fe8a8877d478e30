"""Objective measures of motions, scenes and their pictures."""
