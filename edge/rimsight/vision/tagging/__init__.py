"""From what a picture looks like to its tags."""
