"""What each command does, from parsed arguments to what it prints."""
