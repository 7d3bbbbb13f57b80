"""The two methods as published, in plain PyTorch. Pictures are (..., C, H, W), gamma-encoded, in [0, 1]."""
