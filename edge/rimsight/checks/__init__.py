"""Whether a station will work on this PC, and how fast."""
