"""The name under which the journal and the parked refs keep the runs that continue each other.

It is stored, so its two forms stay: "PRD:BRANCH" for `ralph run`, and "loop:PROMPT" for `ralph loop`.
"""

_LOOP = "loop:"


def of_prd(file: str, branch_name: str | None) -> str:
    return f"{file}:{branch_name or ''}"


def of_loop(prompt_file: str) -> str:
    return _LOOP + prompt_file


def prd_file(key: str) -> str:
    return key.rpartition(":")[0]


def prompt_file(key: str) -> str:
    return key.removeprefix(_LOOP)
