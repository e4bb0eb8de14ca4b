"""The runner's files, as the runner last wrote or first saw them, whatever has been done to them since."""

from collections.abc import Iterable
from pathlib import Path

from ralph.project.locations import Project
from ralph.project.workspace.workspace import Workspace
from ralph.system import files
from ralph.system.bounded import start_of
from ralph.system.git import TreeEntry, blobs


class TrustedFiles:
    """Files are named by their path in the user's checkout, even where the run works in a worktree."""

    def __init__(self, project: Project, workspace: Workspace) -> None:
        self._project, self._workspace = project, workspace
        self._contents: dict[Path, bytes | None] = {}
        self._in_git: dict[Path, bool] = {}

    def __contains__(self, path: Path) -> bool:
        return path in self._contents

    def read(self, path: Path) -> bytes | None:
        if path not in self._contents:
            self._contents[path] = files.read(self.place(path))
        return self._contents[path]

    def write(self, path: Path, data: bytes | None, tree: str) -> None:
        """If somebody else has edited the file, their version is first saved on top of `tree`."""
        place, name, backups = self.place(path), self._project.name(path), self._workspace.backups
        most = max(len(self.read(path) or b""), len(data or b"")) + 1
        found = start_of(place, most)
        if found is not None and found not in (self.read(path), data):
            git = self._workspace.git
            edit = {name.lstrip("/"): TreeEntry("100644", *blobs.store_files(git, [place]))}
            ref = backups.save(git.edited(tree, edit), f"An edit of {name}")
            backups.announce("an edit made during the run", [name], ref)
        if found != data:
            files.write(place, data)
        if not self.is_in_git(path):
            self._workspace.files.ignored.count_as_the_users([name])
        self._contents[path] = data

    def accept(self, path: Path, data: bytes | None) -> None:
        """This edit of the file was a person's to make."""
        self._contents[path] = data

    def accept_as_found(self, paths: Iterable[Path]) -> None:
        """A person has committed these. Any that are not the runner's are passed over."""
        for path in self._contents.keys() & paths:
            self.accept(path, files.read(self.place(path)))

    def read_afresh(self, paths: Iterable[Path]) -> None:
        self._contents = {path: files.read(self.place(path)) for path in paths}

    def place(self, path: Path) -> Path:
        """Where the file lies: what git holds is in the home workspace, and the rest stays put."""
        if self.is_in_git(path):
            return self._workspace.root / self._project.name(path)
        return path

    def is_in_git(self, path: Path) -> bool:
        """Whether it lies in the repository, and is not ignored."""
        if path not in self._in_git:
            is_inside = path.is_relative_to(self._project.root)
            self._in_git[path] = is_inside and not self._workspace.git.ignored([self._project.name(path)])
        return self._in_git[path]

    def outside_git(self) -> dict[Path, bytes | None]:
        return {path: data for path, data in self._contents.items() if not self.is_in_git(path)}

    def ignore_like(self, known: Path, new: Path) -> None:
        """If git ignores `known`, have it ignore the new file too."""
        if self.is_in_git(known) or not self.is_in_git(new):
            return
        self._in_git[new] = False
        rules = new.with_name(".gitignore")
        files.write(rules, (files.read(rules) or b"/.gitignore\n") + f"/{new.name}\n".encode())
        self._workspace.files.ignored.count_as_the_users([self._project.name(new), self._project.name(rules)])
