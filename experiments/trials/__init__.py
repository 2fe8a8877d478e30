"""Conditions, trials and responses, and the protocols of displays and responders."""
