"""Brighten dark video: an illumination map, and one curve."""
