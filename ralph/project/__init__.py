"""What ralph keeps and reads in the user's repository: the PRD, settings, progress, the working tree."""
