"""Drift alarms: whether light, focus, scores or unknowns have moved from what the station learnt."""
