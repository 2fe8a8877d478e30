"""Draw scenes. OpenGL is loaded only when a renderer is asked for."""
