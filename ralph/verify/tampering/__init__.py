"""Finds out whether the work passes only because it changed the tests or the checks."""
