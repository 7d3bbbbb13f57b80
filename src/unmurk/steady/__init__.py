"""WaterWave: a wavelet-based temporal consistency field (Zhu et al.), and its closed-form start."""
