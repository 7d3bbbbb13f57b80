"""Measures of quality. Pictures are (H, W, 3) 8-bit R'G'B' arrays, as their authors take them."""
