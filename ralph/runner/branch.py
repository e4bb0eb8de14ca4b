"""The only hand that moves the branch, or writes the PRD and the other files of the runner's."""

import contextlib
import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ralph import paths
from ralph.config import Config
from ralph.errors import RalphError
from ralph.events import Event, Notice
from ralph.job import OwnFiles
from ralph.prd.story import Story
from ralph.project import Project
from ralph.runner import hold as holds
from ralph.runner.hold import Hold, Position
from ralph.site import Site
from ralph.system import files, reaper
from ralph.system.journal import Recorder
from ralph.text import one_line, plain
from ralph.verdict import Evidence


class Branch:
    """Files are named by their path in the user's checkout, even where the run works in a worktree."""

    def __init__(
        self, project: Project, site: Site, config: Config, own: OwnFiles, feature: str, record: Recorder
    ) -> None:
        self._project, self._site, self._config, self._record = project, site, config, record
        self._own, self._feature, self._workspace = own, feature, site.workspace
        self._sign = project.git.ask("config", "--type=bool", "commit.gpgsign") == "true"
        self._trusted: dict[Path, bytes | None] = {}
        self._tracked: dict[Path, bool] = {}
        self._template = _compile(config.commit.message)
        self.tree = self._workspace.snapshot()

    @property
    def tip(self) -> str:
        assert self._workspace.head
        return self._workspace.head

    # The runner's files

    def read(self, path: Path) -> bytes | None:
        """As the runner last wrote or first saw it, whatever has been done to it since."""
        if path not in self._trusted:
            self._trusted[path] = files.read(self.place(path))
        return self._trusted[path]

    def place(self, path: Path) -> Path:
        return self._workspace.root / self._project.name(path) if self._is_tracked(path) else path

    def beside(self, known: Path, new: Path) -> Path:
        """A new file that is to be committed only if `known` is. If not, git is told to ignore it."""
        if not self._is_tracked(known) and self._is_tracked(new):
            self._tracked[new] = False
            rules = new.with_name(".gitignore")
            files.write(rules, (files.read(rules) or b"/.gitignore\n") + f"/{new.name}\n".encode())
            self._workspace.private.update(map(self._project.name, (new, rules)))
        return new

    def forget_files(self) -> None:
        self._trusted.clear()

    def _is_tracked(self, path: Path) -> bool:
        if path not in self._tracked:
            inside = path.is_relative_to(self._project.root)
            self._tracked[path] = inside and not self._workspace.git.ignored([self._project.name(path)])
        return self._tracked[path]

    # Messages

    def message(
        self, story: Story, summary: str = "", evidence: list[Evidence] | None = None, trailer: str = ""
    ) -> str:
        """No text from outside can start a line, and so pose as a trailer."""
        story = story.model_copy(update={"id": one_line(story.id), "title": one_line(story.title, 120)})
        try:
            subject = plain(self._template.render(story=story)).strip()
        except Exception as error:
            raise RalphError(_BAD_TEMPLATE.format(error)) from None
        if not subject:
            raise RalphError(_BAD_TEMPLATE.format("it gives an empty message"))
        body = f"Summary by the agent: {one_line(summary, 600)}" if summary else ""
        trailers = f"Ralph-Story: {trailer or story.id}\nRalph-Evidence: {', '.join(evidence or ['none'])}"
        return "\n\n".join(filter(None, [subject, _wrapped(body), trailers])) + "\n"

    def approved(self, *messages: str) -> str:
        """The first of the messages that the user's hooks accept, as they leave it."""
        site, refusal = self._site, None
        for message in messages:
            message = site.shell.secrets.mask(message)
            if not site.hooks:
                return message
            message, refusal = site.hooks.message(site.uncancelled_hook_shell, message)
            if refusal is None:
                return message
        raise RalphError(
            f'The commit-msg hook refuses the message "{message.splitlines()[0]}", and no agent can mend that. '
            f"Set `message` under [commit] in ralph.toml. The hook said:\n{refusal and refusal.output.strip()[-1500:]}"
        )

    def try_committing(self, story: Story) -> None:
        """Find out before any agent is paid whether a commit would be refused."""
        self.approved(self.message(story, evidence=["checked"]))
        git = self._workspace.git
        if git.ask("var", "GIT_AUTHOR_IDENT") is None or git.ask("var", "GIT_COMMITTER_IDENT") is None:
            raise RalphError(
                'git does not know who you are. Run `git config --global user.name "Your Name"` and '
                "`git config --global user.email you@example.com`."
            )
        if self._sign:
            try:
                git.commit(self.tree, None, "A test of signing", sign=True)
            except RalphError as error:
                raise RalphError(
                    f"commit.gpgsign is on, but signing fails. Unlock or mend the key.\n{error}"
                ) from None

    # Commits

    def chore(
        self, what: str, written: Mapping[Path, bytes], then: Callable[[str], list[Event]] = lambda _: []
    ) -> None:
        """Commit a change to the runner's files alone."""
        self.check_out()
        as_story = self.message(Story(id="PRD", title=what)).partition("\n\nRalph-Story")[0] + "\n"
        self.commit(written, self.approved(f"chore: {what}\n", as_story), then, allow_empty=False)

    def commit(
        self,
        written: Mapping[Path, bytes],
        message: str,
        then: Callable[[str], list[Event]],
        allow_empty: bool = True,
    ) -> None:
        """Commit the workspace's last snapshot with these files, and record `then(commit)`: all, or nothing."""
        workspace, work, before = self._workspace, self._workspace.tree, self._position()
        old = {path: self.read(path) for path in written}
        try:
            for path, data in written.items():
                self._write(path, data)
            if names := [self._project.name(path) for path in written if self._is_tracked(path)]:
                workspace.take_in(names)
            unchanged = not allow_empty and workspace.head and workspace.tree == self._head_tree()
            commit = (
                self.tip
                if unchanged
                else workspace.git.commit(workspace.tree, workspace.head, message, sign=self._sign)
            )
            events = then(commit)
            self._hold(before, self._position(commit, events))
            workspace.move_head(commit)
        except (OSError, RalphError):
            with contextlib.suppress(OSError, RalphError):
                if workspace.head == before.commit:
                    for path, previous in old.items():
                        self._write(path, previous)
                    workspace.snapshot()
            raise
        self.tree = workspace.tree
        self._site.same_code(self.tree, work)
        for event in events:
            self._record(event)

    def check_out(self) -> None:
        """Have the tip's files in the workspace."""
        self._workspace.set_claim(None)
        self._workspace.clear(self.tree, "changes that were not part of any story")

    def follow(self) -> None:
        """Build on commits that a person has made between attempts."""
        workspace = self._workspace
        ref = f"refs/heads/{workspace.branch}"
        if files.read(workspace.git.common_dir / ref) == f"{self.tip}\n".encode():
            return
        if (tip := workspace.git.resolve(ref)) and tip != self.tip:
            workspace.head, self.tree = tip, workspace.git.tree_of(tip)
            self.check_out()
            workspace.publish()
            self.hold()
            self._record(Notice(message=f"{workspace.branch} has moved to {tip[:7]}. Going on from there."))

    def hold(self) -> None:
        self._hold(self._position(), None)

    def _head_tree(self) -> str:
        return self._workspace.git.tree_of(self.tip)

    def _write(self, path: Path, data: bytes | None) -> None:
        place, name = self.place(path), self._project.name(path)
        found = files.read(place)
        if found is not None and found not in (self.read(path), data):
            ref = self._workspace.save(self.tree, f"An edit of {name}", {name: found})
            self._workspace.announce("Put back an edit made during the run", [name], ref)
        if found != data:
            files.write(place, data)
        self._trusted[path] = data

    def _position(self, commit: str | None = None, events: list[Event] | None = None) -> Position:
        return Position(
            commit=commit or self._workspace.head,
            tree=self._workspace.tree if commit else self.tree,
            untracked={
                str(path): None if data is None else data.decode("latin-1")
                for path, data in self._trusted.items()
                if not self._is_tracked(path)
            },
            events=[self._record.line(event) for event in events or ()],
        )

    def _hold(self, at: Position, next: Position | None) -> None:
        workspace, project = self._workspace, self._project
        hold = Hold(
            runner=reaper.RUNNER,
            feature=self._feature,
            branch=workspace.branch,
            in_checkout=workspace.root == project.root,
            own=self._own,
            prd_path=None if self._feature.startswith("loop:") else str(project.prd_path),
            protect=self._config.protect,
            fence=self._site.fence.frozen,
            private=[name for name in workspace.private if not paths.is_never_committed(name)],
            at=at,
            next=next,
        )
        holds.write(project.state_dir, hold)


_BAD_TEMPLATE = "ralph.toml: commit.message cannot be rendered: {}. It can use story.id and story.title."


def _compile(source: str) -> Template:
    try:
        return ImmutableSandboxedEnvironment(undefined=StrictUndefined).from_string(source)
    except TemplateSyntaxError as error:
        raise RalphError(_BAD_TEMPLATE.format(error)) from None


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 72).replace("\nRalph-", " Ralph-")
