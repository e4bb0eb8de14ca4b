"""Judges an attempt's work. pipeline.py runs the stages, and decide.py has the rule for a pass."""
