"""Seeing Dark Videos via Self-Learned Bottleneck Neural Representation (Huang, Yang, Duan and Liu, AAAI 2024)."""

from unmurk.papers.slbnr.method import Recipe, check_memory, restore

__all__ = ["Recipe", "check_memory", "restore"]
