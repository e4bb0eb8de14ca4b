"""What has become of the tests that were there before the attempt.

removed.py finds those that no longer run, and successors.py what has taken their place.
comparison.py sets their old assertions beside the new ones, for the reviewer.
"""
