"""From a picture to a Result."""
