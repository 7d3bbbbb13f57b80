"""Underwater video: a per-frame enhancer, built in or a user's, followed by WaterWave."""
