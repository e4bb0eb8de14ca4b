"""Everything that judges an attempt: guards, checks, cross-runs, the browser and the reviewer."""
