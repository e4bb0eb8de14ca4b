"""Working trees: taking snapshots of them, swapping files in them, and keeping git's own files safe."""
