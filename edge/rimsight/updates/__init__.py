"""Moving a station from one model to the next, or safely leaving it where it is."""
