"""The report to read before merging: one HTML file, with no script and nothing from the network."""

from pathlib import Path
from types import CodeType

from jinja2 import BytecodeCache, Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from ralph.model import text
from ralph.model.errors import RalphError
from ralph.model.state import RunState, StoryRecord
from ralph.model.step_words import in_words
from ralph.model.version import VERSION
from ralph.project.status import STRENGTHS, Overview, changed_nothing, count_criteria
from ralph.project.status.audits import audit_in_short
from ralph.system import files
from ralph.system.secrets import Secrets
from ralph.views import wording
from ralph.views.report import charts
from ralph.views.report.assets import AssetBudget
from ralph.views.report.chapters import chapter_of
from ralph.views.report.concerns import Concern, find_concerns

_MOST_CHAPTERS = 100
"""Any further stories get only a line each."""
_HERE = Path(__file__).parent
_FILE_NAME = "report.html"


class _Compiled(BytecodeCache):
    """Keeps the templates' code in memory, as each report has an environment of its own."""

    def __init__(self) -> None:
        self._code: dict[str, CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get(bucket.key)

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.code


_COMPILED = _Compiled()


def compile_templates() -> None:
    """Ahead of time, as this takes longer than to write a report."""
    jinja = _jinja(Secrets.of(None))
    for name in jinja.list_templates(["j2"]):
        jinja.get_template(name)


def write_report(overview: Overview, secrets: Secrets, path: Path | None = None) -> Path:
    """Write the report to a file or into a folder, by default the journal's. Returns the file's path."""
    if path is None:
        if overview.home is None:
            raise RalphError("Outside a git repository the report has no place of its own. Name one with -o.")
        path = overview.home / _FILE_NAME
    if path.is_dir():
        path /= _FILE_NAME
    if path.is_file() and not _is_html_or_empty(path.resolve()):
        raise RalphError(f"{path} is not an HTML file, so it was left alone. Name another file with -o.")
    page = _render(overview, secrets).encode(errors="replace")
    if path.exists() and not path.is_file():
        path.write_bytes(page)  # a pipe or a device must not be replaced
    else:
        files.write(path.resolve(), page)
    return path


def _is_html_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1000).lstrip().lower()
    if path.suffix.lower() in (".html", ".htm"):
        return True
    return start == b"" or start.startswith((b"<!doctype html", b"<html"))


def _render(overview: Overview, secrets: Secrets) -> str:
    state = overview.state
    records = list(state.stories.values())
    concerns = find_concerns(overview)
    in_full = _most_urgent_first(state, concerns)[:_MOST_CHAPTERS]
    assets = AssetBudget(overview, secrets)
    template = _jinja(secrets).get_template("report.html.j2")
    return template.render(
        overview=overview,
        state=state,
        records=records,
        anchors={id: f"story-{number}" for number, id in enumerate(state.stories, 1)},
        concerns=concerns,
        chapters={record.info.id: chapter_of(state, record, assets) for record in in_full},
        timeline=charts.timeline(in_full),
        costs=charts.costs(records),
        most_costs=charts.MOST_COSTS,
        css=Markup((_HERE / "report.css").read_text("utf-8")),
        version=VERSION,
    )


def _most_urgent_first(state: RunState, concerns: list[Concern]) -> list[StoryRecord]:
    """The order in which stories get their share of the report: with concerns, with attempts, the rest."""
    with_concerns = [concern.story for concern in concerns]
    with_attempts = [id for id, record in state.stories.items() if record.attempts]
    ids = dict.fromkeys([*with_concerns, *with_attempts, *state.stories])
    return [state.stories[id] for id in ids if id in state.stories]


def _jinja(secrets: Secrets) -> Environment:
    """Every text that a template prints is freed of terminal escapes, masked, and escaped for HTML."""

    def clean(value: object) -> object:
        if isinstance(value, str) and not isinstance(value, Markup):
            return secrets.mask(text.plain(value))
        return value

    jinja = Environment(
        loader=FileSystemLoader(_HERE),
        bytecode_cache=_COMPILED,
        autoescape=True,
        finalize=clean,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals.update(wording=wording, text=text, changed_nothing=changed_nothing)
    jinja.globals.update(STRENGTHS=STRENGTHS, count_criteria=count_criteria, audit_in_short=audit_in_short)
    jinja.filters["in_words"] = in_words
    return jinja
