"""What is measured once for each frame, for all stages to read: proxy, cut, overlays, flow, change of light, noise."""
