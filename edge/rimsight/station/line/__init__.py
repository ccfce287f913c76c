"""Triggered inspection: from a trigger to its one verdict, and the PLC handshake."""
