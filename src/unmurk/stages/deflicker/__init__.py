"""Hold light and colour steady along the motion: all of deflicker, and the end of water with a user's enhancer."""
