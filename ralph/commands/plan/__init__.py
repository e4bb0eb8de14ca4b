"""`ralph prd ...`: planning, importing, changing and linting a PRD."""
