"""Find and edit gait cycles, jumps, pushes and throws in a clip."""
