"""Running one of the project's checks, and reading its result."""
