"""Whole frames: reading their labels, and training the detector."""
