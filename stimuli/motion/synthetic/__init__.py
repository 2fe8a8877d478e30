"""Motion made by our own code. Its clips are marked `synthetic`."""
