"""`rimsight train-tags`."""
