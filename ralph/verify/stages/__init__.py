"""The stages that a candidate goes through."""
