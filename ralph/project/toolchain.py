"""The commands that judge a project: as configured in ralph.toml, or else as detected."""

from pathlib import Path

from ralph.model.base import Model
from ralph.model.config import BrowserSettings, Check, Config, Service
from ralph.model.story import Task
from ralph.project.detection import detect
from ralph.project.locations import Project


class Toolchain(Model):
    """The checks, set-up and dev server that are in effect. Every command takes them from here."""

    checks: dict[str, Check] = {}
    setup: str | None = None
    browser: BrowserSettings = BrowserSettings()
    services: dict[str, Service] = {}
    primary: str | None = None
    """The part of the project whose detected checks have the plain names."""

    @staticmethod
    def of(config: Config, root: Path) -> "Toolchain":
        checks = {name: with_time_limit(check, config) for name, check in (config.checks or {}).items()}
        return Toolchain(checks=checks, browser=config.browser).detected_again(config, root)

    @staticmethod
    def of_project(project: Project) -> "Toolchain":
        return Toolchain.of(project.config, project.root)

    def detected_again(self, config: Config, root: Path) -> "Toolchain":
        """With what can be detected now. Checks only accumulate, so no attempt can drop or replace one."""
        found = detect(root, self.primary)
        checks = dict(self.checks)
        if config.checks is None:
            for name, check in found.checks.items():
                checks.setdefault(name, with_time_limit(check, config))
        setup = config.workspace.setup
        if setup is None:
            setup = found.setup
        browser = self.browser
        if not self.has_server:
            browser = browser.model_copy(update={"start": found.dev_server})
        return Toolchain(
            checks=checks,
            setup=setup or None,
            browser=browser,
            services=config.services,
            primary=self.primary or found.primary,
        )

    @property
    def commands(self) -> dict[str, str]:
        """Each check's shell command, by its name."""
        return {name: check.run for name, check in self.checks.items()}

    @property
    def server(self) -> str | None:
        """The command that starts the app, or else the fixed address at which it is expected to run."""
        if self.browser.start:
            return self.browser.start
        return None if "{port}" in self.browser.url else self.browser.url

    @property
    def has_server(self) -> bool:
        return self.server is not None


def with_time_limit(check: Check, config: Config) -> Check:
    """A check without a `timeout` of its own gets `limits.check_time`."""
    if "timeout" in check.model_fields_set:
        return check
    return check.model_copy(update={"timeout": config.limits.check_time})


def story_checks(task: Task, config: Config, label: str = "story") -> dict[str, Check]:
    """A story's own checks, named "story check", or "story check 1" and so on if it has several."""
    checks = {}
    for number, command in enumerate(task.checks, 1):
        name = f"{label} check {number}" if len(task.checks) > 1 else f"{label} check"
        checks[name] = with_time_limit(Check(run=command), config)
    return checks
