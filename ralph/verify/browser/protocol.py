"""What passes between the runner and the driver, which is the child process that has the browser."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ralph.model.browser_steps import Step
from ralph.model.walkthrough import Screenshot


class Upload(BaseModel):
    """A file's contents, or why the step that names it must fail."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    data: bytes = b""
    problem: str = ""


class DriverRequest(BaseModel):
    url: str
    port: int
    login: list[Step]
    steps: list[Step]
    uploads: dict[str, Upload] = {}
    ignore_console: list[str] = []
    storage_state: Path | None
    timeout: float
    start_timeout: float
    own_origin: bool
    """The steps may not take the page to another site."""
    on_old_code: bool = False
    """A failure is expected. So a step gives up once the page is at rest, and nobody needs a trace."""
    logs: Path
    name: str
    """The start of the names of the screenshots and the trace."""


class DriverReport(BaseModel):
    """The driver prints this before all that could hang, so its last line is true however it ends."""

    phase: Literal["launch", "login", "steps"] = "launch"
    step: int | None = None
    """The index of the step in hand, among those of the phase."""
    waiting: bool = True
    """The driver is waiting for the browser. In its last report, that means that the page hung."""
    is_last: bool = False
    """The visit is over, and the driver will take another request."""
    may_have_stored: bool = False
    """After the login, the page asked a server for more than a file to show."""
    fault: str = ""
    """What went wrong, in one line."""
    explanation: str = ""
    location: str = ""
    snapshot: str = ""
    """The page's accessibility tree, after a fault."""
    page_errors: list[str] = []
    console_errors: list[str] = []
    screenshots: list[Screenshot] = []
    files: list[str] = []
