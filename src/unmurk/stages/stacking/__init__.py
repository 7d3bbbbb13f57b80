"""Stack the frames around one into a single picture."""
