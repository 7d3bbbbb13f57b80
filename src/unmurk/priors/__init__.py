"""What the stages of several verbs assume of pictures."""
