"""Underwater colour and contrast."""
