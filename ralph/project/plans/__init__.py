"""Plans that other tools wrote: reading them as stories, and keeping their ticks true.

To add a format, write a module with a `Format` (see `base`), and list it in `formats`. `markdown` and
`criteria` hold what the readers share. `record` is what a PRD remembers of its plan, and `ticks` edits it.
"""
