"""The settings of ralph.toml. docs/configuration.md is generated from the descriptions here."""

import json
import re
import shlex
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import to_json

from ralph.model import placeholders
from ralph.model.agent_names import AgentName
from ralph.model.browser_steps import Steps
from ralph.model.errors import did_you_mean
from ralph.model.policy import ReviewWhen
from ralph.model.sizes import parse_size
from ralph.model.text import parse_duration

DEFAULT_FILE_SIZE = parse_size("100MB")


def _from_text(convert: Callable[[str], Any]) -> BeforeValidator:
    """Lets a setting be written as a string too."""
    return BeforeValidator(lambda value: convert(value) if isinstance(value, str) else value)


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool | int | float) else value


def _named_like_variables(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if "=" in name or "\0" in name + value:
            raise ValueError(f'{name!r} cannot be set in an environment. Write it like NAME = "value"')
    return variables


def _named_in_one_word(services: dict[str, Any]) -> dict[str, Any]:
    for name in services:
        if not re.fullmatch(r"[\w-]+", name):
            raise ValueError(f'"{name}" cannot name a service. Use letters, digits, "-" and "_"')
    return services


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError(f'"{url}" is no address. Write it like "http://127.0.0.1:{{port}}/health"')
    return url


Duration = Annotated[float, _from_text(parse_duration), Field(gt=0, allow_inf_nan=False)]
Size = Annotated[int, Field(gt=0, strict=True), _from_text(parse_size)]
Words = Annotated[list[str], _from_text(shlex.split)]
Paths = Annotated[list[str], _from_text(lambda path: [path])]
Variables = Annotated[
    dict[str, Annotated[str, Field(min_length=0), BeforeValidator(_as_text)]],
    AfterValidator(_named_like_variables),
]


class SettingsTable(BaseModel):
    """One table of ralph.toml."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_min_length=1)


class Prices(SettingsTable):
    input: float = Field(ge=0, description="Dollars for a million input tokens.")
    output: float = Field(ge=0, description="Dollars for a million output tokens.")
    cached_input: float | None = Field(None, ge=0, description="For cached input. Default: as `input`.")


class AgentSettings(SettingsTable):
    name: AgentName | None = Field(None, description="The preset. Default: the first on PATH.")
    command: Words | None = Field(None, min_length=1, description="Any program, instead of `name`.")
    model: str | None = Field(None, description="The model. Default: the CLI's own.")
    args: Words = Field([], description="Appended to the command line.")
    bypass: bool = Field(False, description="Turn the CLI's permission checks off while it implements.")
    timeout: Duration = Field(45 * 60, description="The longest that one agent may run.")
    idle_timeout: Duration = Field(15 * 60, description="The longest that it may print nothing.")
    stronger_model: str | None = Field(None, description="Tried on a stuck story before it is given up.")
    prices: Prices | None = Field(None, description="For a cost limit, when the agent reports no dollars.")
    fallback: "AgentSettings | None" = Field(None, description="Another agent, for use during an outage.")

    @model_validator(mode="after")
    def _one_program(self) -> Self:
        if self.name and self.command:
            raise ValueError("has both `name` and `command`. Keep one of them")
        return self

    @property
    def label(self) -> str:
        """What messages call the agent: the CLI's name, or the file name of a custom command."""
        if self.name:
            return self.name
        if self.command:
            return self.command[0].rpartition("/")[2]
        return "agent"


class Check(SettingsTable):
    run: str = Field(description="A shell command that must exit 0.")
    junit: str | None = Field(None, description="The JUnit XML that it writes; may be a glob.")
    timeout: Duration = Field(15 * 60, description="If not set, `limits.check_time` applies.")
    runs_to_end: bool = Field(
        False, description="Your word that it goes on after a failure. Needed only if ralph cannot tell."
    )
    parallel: bool = Field(False, description="It may run beside its neighbours that say the same.")

    @model_validator(mode="before")
    @classmethod
    def _from_command(cls, value: Any) -> Any:
        return {"run": value} if isinstance(value, str) else value


class Service(SettingsTable):
    start: str = Field(description="A shell command that stays in the foreground and listens on `{port}`.")
    ready: Annotated[str, AfterValidator(_web_address)] | None = Field(
        None, description="An address that answers once it is ready. Default: its port answers."
    )
    env: Variables = Field({}, description="More variables for its environment.")

    @model_validator(mode="before")
    @classmethod
    def _from_command(cls, value: Any) -> Any:
        return {"start": value} if isinstance(value, str) else value


class BrowserSettings(SettingsTable):
    start: str | None = Field(None, description="Starts the dev server on `{port}`. Default: detected.")
    url: str = Field("http://127.0.0.1:{port}", description="Where the app answers.")
    env: Variables = Field({}, description="More variables for `start` and `setup`.")
    timeout: Duration = Field(10, description="For each step.")
    start_timeout: Duration = Field(120, description="For each server's start, and the first page load.")
    setup: str | None = Field(None, description="A shell command to run before each story's steps.")
    login: Steps = Field([], description="Steps to run before each story's steps.")
    ignore_console: list[str] = Field(
        [], description="Console errors with any of these texts are not reported."
    )
    storage_state: str | None = Field(None, description="A Playwright storage state file to start from.")
    executable: str | None = Field(None, description="Default: Playwright's Chromium, else one on PATH.")


class ReviewSettings(SettingsTable):
    when: ReviewWhen = Field(
        "auto",
        description="`auto`, `always`, `unproven` or `never`. `auto` reviews every story; `always` also lets "
        "none land without an approval. `unproven` skips one that is proven and changed no existing test or "
        "check file.",
    )
    read_only: bool = Field(False, description="The reviewer only reads: it runs nothing and adds no tests.")
    agent: AgentSettings | None = Field(None, description="The reviewer. Default: the same as `[agent]`.")


class AuditSettings(SettingsTable):
    enabled: bool = Field(
        True, description="Audit a feature of two or more stories once it is finished, unless review is off."
    )
    max_stories: int = Field(5, ge=0, description="How many of an audit's findings may become stories.")


class Limits(SettingsTable):
    attempts: int = Field(5, ge=1, description="For each story.")
    iterations: int | None = Field(
        None, ge=1, description="For a run. Default: attempts x open stories, or 10 for `ralph loop`."
    )
    time: Duration = Field(12 * 3600, description="For a run.")
    cost: float | None = Field(
        None, gt=0, description="Dollars for a run, over all roles. Default: no limit."
    )
    tokens: int | None = Field(None, ge=1, description="Tokens for a run, over all roles. Default: no limit.")
    context_tokens: int | None = Field(None, ge=1, description="Past this, a fresh agent takes over.")
    check_time: Duration = Field(15 * 60, description="For each check without a `timeout`, and for set-up.")
    reruns: int = Field(2, ge=0, description="Of a failing test that may be flaky. 0 for none.")
    backoff: Duration = Field(30, description="The first wait after an outage; it doubles.")
    file_size: Size = Field(
        DEFAULT_FILE_SIZE,
        description="A larger file, unless in Git LFS, fails the attempt. It is moved aside.",
    )


class ProgressSettings(SettingsTable):
    max_bytes: int = Field(32000, ge=1, description="Past this, the oldest entries rotate to archive/.")


class CommitSettings(SettingsTable):
    message: str = Field("feat: {{ story.id }} - {{ story.title }}", description="A Jinja template.")


class WorkspaceSettings(SettingsTable):
    model_config = ConfigDict(serialize_by_alias=True, str_min_length=0)

    setup: str | None = Field(
        None, description='For a new worktree, and when dependencies change. Default: detected; "" for none.'
    )
    copies: Paths = Field([], alias="copy", description="Ignored files to copy into worktrees.")
    send_copies: bool = Field(False, description="Send those files to cluster workers too.")


class SandboxSettings(SettingsTable):
    enabled: bool = Field(False, description="The same as `--sandbox`.")
    command: Words | None = Field(None, min_length=1, description="A wrapper to use instead of bubblewrap.")
    writable: Paths = Field([], description="More paths that stay writable.")
    hidden: Paths = Field([], description="More paths to hide.")


class GuardrailSettings(SettingsTable):
    enabled: bool = Field(True, description="Ask an analyst when a story has failed twice.")
    max_instructions_bytes: int = Field(
        16000, ge=1, description="AGENTS.md and CLAUDE.md may not grow past this size."
    )


class ClusterSettings(SettingsTable):
    tls_ca: str | None = Field(None, description="The certificate authority's file.")
    tls_cert: str | None = Field(None, description="This client's certificate.")
    tls_key: str | None = Field(None, description="This client's key.")


class Config(SettingsTable):
    prd: str | None = Field(
        None, description="Default: the prd.json in ., scripts/ralph, .ralph, ralph, plans or tasks."
    )
    protect: Paths = Field([], description="Paths that no attempt may change, as in .gitignore.")
    notify: str | None = Field(None, description="A shell command that is told when a run ends or needs you.")
    agent: AgentSettings = Field(default_factory=AgentSettings)
    checks: dict[str, Check] | None = Field(
        None, description="Run in this order, but linters and typecheckers before tests. Default: detected."
    )
    services: Annotated[dict[str, Service], AfterValidator(_named_in_one_word)] = Field(
        {}, description="What the app needs beside its dev server. Started in this order, before it."
    )
    browser: BrowserSettings = Field(default_factory=BrowserSettings)
    review: ReviewSettings = Field(default_factory=ReviewSettings)
    audit: AuditSettings = Field(default_factory=AuditSettings)
    limits: Limits = Field(default_factory=Limits)
    progress: ProgressSettings = Field(default_factory=ProgressSettings)
    commit: CommitSettings = Field(default_factory=CommitSettings)
    workspace: WorkspaceSettings = Field(default_factory=WorkspaceSettings)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    guardrails: GuardrailSettings = Field(default_factory=GuardrailSettings)
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)

    @field_validator("services", "browser")
    @classmethod
    def _knows_each_port(cls, table: Any, info: ValidationInfo) -> Any:
        services = table if info.field_name == "services" else info.data.get("services")
        if services is None:  # they have an error of their own
            return table
        known = [*services, placeholders.APP]
        for name in placeholders.services_named_in(to_json(table).decode()):
            if name not in known:
                fix = did_you_mean(name, known) or f" Add [services.{name}]"
                raise ValueError(f"{{ports.{name}}} names no service.{fix}")
        return table
