"""One picture file: its samples, its tags and its colours. It knows nothing of clips."""
