"""The dark method: a self-learned bottleneck representation (Huang et al., AAAI 2024)."""
