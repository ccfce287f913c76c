"""The model file: its manifest, and reading and writing it."""
