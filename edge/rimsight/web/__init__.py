"""The operator's page, and what monitoring reads."""
