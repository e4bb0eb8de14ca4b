"""What passes between the runner and the child process that drives the browser."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ralph.model.browser_steps import Step


class Plan(BaseModel):
    executable: str
    url: str
    port: int
    login: list[Step]
    steps: list[Step]
    storage_state: Path | None
    timeout: float
    start_timeout: float
    own_origin: bool
    logs: Path
    name: str


class Report(BaseModel):
    """The child prints this before all that could hang, so its last line is true however it ends."""

    phase: Literal["launch", "login", "steps"] = "launch"
    step: int | None = None
    fault: str = "the page stopped responding"
    explanation: str = ""
    location: str = ""
    snapshot: str = ""
    page_errors: list[str] = []
    console_errors: list[str] = []
    files: list[str] = []
