"""Getting ready for a run: planning, importing and linting a PRD, and checking the set-up."""
