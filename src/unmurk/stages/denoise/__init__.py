"""Remove noise: a running mean along the motion, and then a network or a closed form for what that leaves."""
