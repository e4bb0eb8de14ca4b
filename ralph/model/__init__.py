"""Plain data and pure rules: stories, settings, events, verdicts. It touches no file and no process."""
