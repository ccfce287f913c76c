"""Arrays in, findings out: no I/O and no threads."""
