"""The apps of one workspace. Visits to the same code share one, as far as that cannot mislead."""

import contextlib
import threading
import time
from collections.abc import Iterator

from ralph.project import file_kinds
from ralph.project.runner_files import RunnerFiles
from ralph.project.workspace.workspace import Workspace
from ralph.verify.browser.app import NotServed, PortTaken, ServerExited
from ralph.verify.browser.browsers import Browsers
from ralph.verify.browser.find import find_browser
from ralph.verify.browser.kept_app import KeptApp
from ralph.verify.browser.run import BrowserResult, Visit, finished, not_served


class Apps:
    """At most two are kept: the latest that was visited as the old code, and the latest of the others."""

    def __init__(self, workspace: Workspace, own: RunnerFiles, browsers: Browsers) -> None:
        self._workspace, self._own, self._browsers = workspace, own, browsers
        self._kept: dict[bool, KeptApp] = {}
        """By `Visit.on_old_code`."""
        self._stopping: list[threading.Thread] = []
        """Each ends an app that has been replaced. No visit has to wait for that."""
        self._may_keep = True
        self._broken: tuple[object, BrowserResult] | None = None
        """The old code that last did not start. It may have taken minutes to find that out."""

    def visit(self, visit: Visit) -> BrowserResult:
        """On the files of the workspace's last snapshot."""
        began, executable = time.monotonic(), find_browser(visit.settings)
        result = self._on_a_kept_app(visit, executable) or self._on_a_fresh_app(visit, executable)
        return finished(visit, result, began)

    def stop(self) -> None:
        self._broken = None
        while self._kept:
            self._kept.popitem()[1].stop()
        while self._stopping:
            self._stopping.pop().join()

    def _on_a_kept_app(self, visit: Visit, executable: str) -> BrowserResult | None:
        place = next((place for place, app in self._kept.items() if self._fits(app, visit)), None)
        if place is None:
            return None
        app = self._kept.pop(place)
        with self._stopped_unless_kept(app), self._browsers.borrowed(executable) as browser:
            with contextlib.suppress(NotServed):
                if result := app.another_visit(visit, browser):
                    self._keep(app, visit, result)
                    return result
            return None

    def _on_a_fresh_app(self, visit: Visit, executable: str) -> BrowserResult:
        code = (self._workspace.tree, visit.settings, visit.services)
        if visit.on_old_code and self._broken and self._broken[0] == code:
            return self._broken[1]
        with self._browsers.borrowed(executable) as browser:  # a new one launches while the app starts
            try:
                app = self._start(visit)
                with self._stopped_unless_kept(app):
                    result = app.first_visit(visit, browser)
                    self._keep(app, visit, result)
                    return result
            except NotServed as error:
                if visit.on_old_code:
                    self._broken = code, not_served(error)
                return not_served(error)

    def _start(self, visit: Visit) -> KeptApp:
        try:
            return KeptApp(visit, self._workspace)
        except (ServerExited, PortTaken):
            if not self._kept:
                raise
        self.stop()  # a paused one may be in its way
        app = KeptApp(visit, self._workspace)
        self._may_keep = False
        return app

    @contextlib.contextmanager
    def _stopped_unless_kept(self, app: KeptApp) -> Iterator[None]:
        try:
            yield
        finally:
            if app not in self._kept.values():
                app.stop()

    def _keep(self, app: KeptApp, visit: Visit, result: BrowserResult) -> None:
        if self._may_keep and self._browsers.are_kept and result.started and app.can_wait():
            app.pause()
            if older := self._kept.pop(visit.on_old_code, None):
                self._stopping = [thread for thread in self._stopping if thread.is_alive()]
                self._stopping.append(threading.Thread(target=older.stop))
                self._stopping[-1].start()
            self._kept[visit.on_old_code] = app

    def _fits(self, app: KeptApp, visit: Visit) -> bool:
        if app.settings != (visit.settings, visit.services):
            return False
        changed = self._workspace.git.changed_paths(app.tree, self._workspace.tree)
        return all(path in self._own or file_kinds.is_test_case(path) for path in changed)
