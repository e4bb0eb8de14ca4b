"""Coordination: picks stories, hands attempts to slots, and lands what passes. Start with loop.py."""
