"""A checkout or worktree that ralph works in. Start with workspace.py, which puts the parts together."""
