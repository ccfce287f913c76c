"""Synthetic wheel-hub defects, and `rimsight demo`."""
