"""Marine snow and backscatter, removed with the neighbouring frames."""
