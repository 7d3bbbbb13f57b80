"""The stages, and the lists of them that make the verbs."""
