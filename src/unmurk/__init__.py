"""Restore dark and underwater video and remove flicker, learning from the clip itself."""

from unmurk.errors import UnmurkError
from unmurk.settings import Dark, Deflicker, Water

__all__ = ["Dark", "Deflicker", "UnmurkError", "Water"]
