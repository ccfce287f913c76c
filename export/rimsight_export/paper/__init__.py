"""The hub paper's zero-shot method, on feature arrays. docs/paper.md explains how we read it."""
