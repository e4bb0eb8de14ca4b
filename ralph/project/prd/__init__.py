"""prd.json: reading it in any spelling, and changing only the bytes that must change."""
