"""Camera, light and ground settings, and automatic framing."""
