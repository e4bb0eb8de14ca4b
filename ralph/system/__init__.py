"""The outside world, one module each: git, processes, files, secrets, the sandbox."""
