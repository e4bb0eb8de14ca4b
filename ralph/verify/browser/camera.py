"""Takes a visit's screenshots."""

from playwright.sync_api import FloatRect, Page

from ralph.model.text import slug
from ralph.model.walkthrough import Screenshot
from ralph.verify.browser.protocol import DriverReport, DriverRequest

_MOST_OF_A_PAGE = FloatRect(x=0, y=0, width=4000, height=16_000)  # an endless one would take for ever
_LONGEST_NAME_BYTES = 100
SECONDS = 10


class Camera:
    def __init__(self, page: Page, request: DriverRequest, report: DriverReport) -> None:
        self._page, self._request, self._report = page, request, report
        self._last = b""

    def take(self, index: int, name: str) -> None:
        """For the `screenshot` step with this index."""
        words = slug(name).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
        if self._report.phase == "login":
            self._save(self._picture(), f"login-{index + 1}", words)
            return
        self._last = self._picture()
        file = self._save(self._last, str(index + 1), words)
        self._report.screenshots.append(Screenshot(file=file, step=index, name=name or f"Step {index + 1}"))

    def take_the_last(self) -> None:
        """Of the page as the steps left it, unless a step has just taken the same."""
        picture = self._picture()
        if picture != self._last:
            self._report.screenshots.append(Screenshot(file=self._save(picture)))

    def _picture(self) -> bytes:
        return self._page.screenshot(
            full_page=True, clip=_MOST_OF_A_PAGE, animations="disabled", timeout=SECONDS * 1000
        )

    def _save(self, picture: bytes, *words: str) -> str:
        file = "-".join(filter(None, [self._request.name, *words])) + ".png"
        (self._request.logs / file).write_bytes(picture)
        self._report.files.append(file)
        return file
