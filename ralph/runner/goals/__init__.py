"""What a run works towards: the stories of a PRD, or the prompt of `ralph loop`."""
