"""Find faults and unintended cues in a study, and estimate its length."""
