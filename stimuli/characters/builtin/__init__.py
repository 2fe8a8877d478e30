"""The mannequin, stick figure, point lights and town house, built in code."""
