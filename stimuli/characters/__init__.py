"""Characters: meshes bound to skeletons, built in or read from files."""
