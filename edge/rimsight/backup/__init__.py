"""A station in one file, and back."""
