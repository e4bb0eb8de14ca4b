"""The HTML report to read before merging."""
