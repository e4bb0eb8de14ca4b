"""Reads a PRD that is written in markdown, without an agent.

`outline` cuts the text into sections, `document` finds the stories among them, `story_text` sorts each
story's lines by field, and `story` makes the story's JSON of that. `ids` and `links` read story ids.
"""
