"""Teaching the model what the words of an attribute table look like."""
