"""The engineer's side of updates: seeing the stations on a broker, and sending them signed orders."""
