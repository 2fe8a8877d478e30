"""Find which objective measure of the stimuli predicts the answers."""
