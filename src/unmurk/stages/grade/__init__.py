"""The user's own corrections: an input LUT before the verb, and a white point and a grade after it."""
