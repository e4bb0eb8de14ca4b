"""Reads a PRD that is written in markdown."""
