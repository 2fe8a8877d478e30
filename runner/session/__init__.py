"""Run one participant's session through the trial loop."""
