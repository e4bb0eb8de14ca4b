"""`ralph evolve`: tunes the implement template by replaying stories through the one loop."""
