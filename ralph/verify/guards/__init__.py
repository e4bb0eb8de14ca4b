"""Guards: what no attempt may do, whatever the checks say."""
