"""Fitting the taggers. None of it needs torch."""
