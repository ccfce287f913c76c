"""What a station has judged: finding results, and their pictures."""
