"""Teaching from the page: what to ask about, and what a lesson would change."""
