"""Text handling that the readers of stimuli, studies and tables share. It is not public."""
