"""The questions that ralph asks of a language. Start with `Language`, at the end; go.py is an example.

Every question has a default, so a language answers only those that matter to it. A project may mix
languages, so ralph pools their answers: a file is a test if any language says so.
`Globs` and `Regexes` are explained in support/patterns.py.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ralph.project.languages.support.detecting import Folder, Part
from ralph.project.languages.support.failures import FailureReader
from ralph.project.languages.support.following import CommandTrace, Follower
from ralph.project.languages.support.grammar import Grammar
from ralph.project.languages.support.patterns import Globs, Regexes
from ralph.project.languages.support.places import Changes, Places
from ralph.project.languages.support.reports import JunitLocator, Probe, ProbedRun, Report
from ralph.project.languages.support.settings import SettingsEdit


@dataclass(frozen=True)
class FileKinds:
    """What kind of file is this path? What most languages have in common is in project/file_kinds.py."""

    source: Globs = ()
    tests: Globs = ()
    """Files of tests."""
    test_folders: Globs = ()
    """Folders in which everything belongs to the tests, helpers and data included."""
    snapshots: Globs = ()
    """Recorded output that tests compare with."""
    entry_points: Globs = ()
    """Files that start the product. A check that runs one is trying the product out."""
    manifests: Globs = ()
    """Lists of dependencies, and their lockfiles. Set-up runs again when one changes."""
    detected_from: Globs = ()
    """Other files that `Language.detect` looks at. It is asked again when one changes."""
    never_committed: Globs = ()
    """Dependencies and caches, which stay out of commits even if the project does not ignore them."""
    built: Globs = ()
    """What else is installed or built, and so is rightly ignored."""
    compiled: Mapping[str, Globs] = field(default_factory=dict)
    """Files that look like source but are a compiler's output, by the file at the root that says so."""


@dataclass(frozen=True)
class Interpreter:
    """A program that runs the script that it is given, as in `ruby check.rb`."""

    program: str
    """A regular expression for its name."""
    implied_endings: tuple[str, ...] = ()
    """What it adds to the name of a script that has no extension."""
    wrapped_scripts: tuple[str, ...] = ()
    """Extensions of the scripts that a wrapper hands to it unasked, as `uv run check.py` does."""
    follow_module: Follower | None = None
    """Follows `-m MODULE`, with the module as the call's program."""
    went_on: Callable[[str, str], bool | None] | None = None
    """Given a script's text and its output: had it nothing left to check? None if that is not clear."""


@dataclass(frozen=True)
class Commands:
    """What does this command line do? project/tracing.py follows a check's command with these answers."""

    wrappers: Regexes = ()
    """One or two words that run the rest of the line, such as `uv run`."""
    interpreters: tuple[Interpreter, ...] = ()
    followers: Mapping[str, Follower] = field(default_factory=dict)
    """For each program that runs scripts or targets of the project's, a function that follows it there."""
    task_runners: Regexes = ()
    """The words before the name of such a script or target, such as `npm run`."""
    placeholders: tuple[str, ...] = ()
    """Text in a script that a new project is born with, and that is yet to be filled in."""
    installed_in: Globs = ()
    """Folders of installed programs, as opposed to the project's own scripts."""
    config_options: tuple[str, ...] = ()
    """Options that name a settings file, besides --config and its like."""
    project_files: tuple[str, ...] = ()
    """The file that a tool reads when `--project` names a folder."""
    unfit: Regexes = ()
    """Commands that cannot be a check, because they never end or they rewrite the code."""
    analyzers: Regexes = ()
    """Programs that read the code and run none of it."""
    analyzer_launchers: Regexes = ()
    """The words that may stand before such a program."""
    static_check_names: Regexes = ()
    """Words in the name of a check that say that it runs no tests."""
    tool_names: tuple[str, ...] = ()
    """Tools that a routine acceptance criterion names, as in "cargo test passes"."""
    usual_programs: tuple[str, ...] = ()
    """Other programs that commands often start with. An agent that proposes one is told if it is on PATH."""


@dataclass(frozen=True)
class Runtime:
    """What do the language's tools need around them when ralph runs them?"""

    variables: Mapping[str, str] = field(default_factory=dict)
    """Set for every check."""
    not_inherited: tuple[str, ...] = ()
    """Variables of ralph's own environment that a check must not see."""
    server_variables: Mapping[str, str] = field(default_factory=dict)
    """Set for the dev server."""
    program_folders: Callable[[Path], list[Path]] | None = None
    """Given the root, the folders of the project's own tools. They come first on a check's PATH."""
    package_caches: tuple[str, ...] = ()
    """Folders under the home folder that the sandbox leaves writable."""
    fresh_caches: Callable[[Folder, str, Path], AbstractContextManager[Mapping[str, str]]] | None = None
    """Keeps a cache from answering for code that has since changed. It is entered around each check with
    the root, the command and a folder for caches, and gives the variables to set."""
    own_places: Callable[[Places], Changes] | None = None
    """Keeps the tools from installing or building where another checkout does, whatever was inherited."""


@dataclass(frozen=True)
class ToolOutput:
    """What does this line of a failed check's output say? Common forms: verify/checks/diagnostics.py."""

    faults: Regexes = ()
    """The start of a line that reports a fault."""
    summaries: Regexes = ()
    """The start of a line that only counts faults or announces the failure."""
    noise: Regexes = ()
    """The start of a line that is of no use to an agent."""
    volatile: Regexes = ()
    """Text that differs between two runs that fail in the same way, such as a process id."""
    not_installed: tuple[str, ...] = ()
    """Text which says that a tool or a dependency is missing."""
    failed_tasks: Regexes = ()
    """The start of a line with which a task runner names one of its tasks that has failed."""
    labels: Regexes = ()
    """What a task runner puts before each line that one of its tasks prints. {task} is that task's name."""


@dataclass(frozen=True)
class Tool:
    """When this program fails, has it looked at everything? Only then may it keep known failures.

    It is taken to go on after a failure, unless an answer here says otherwise.
    """

    name: str
    """As a probe that sees it end calls it."""
    command: str
    """A regular expression for the start of its command line, with no folder before the program."""
    runs_tests: bool = False
    """A test runner must be seen to end: by a probe, or by `ended`. Of others, a list of faults will do."""
    follows_tests: bool = False
    """It reads what a run of the tests has left."""
    can_skip_files: bool = False
    """It is a linter, and in a narrowed run its language's probe has it leave out the other files."""
    builds: Regexes = ()
    """Command lines with which it writes what tests may need. Else, a run of only tests leaves it out."""
    ended: Regexes = ()
    """What it prints once when it has come to its end."""
    gave_up: Regexes = ()
    """What it prints when it has left work undone."""
    stop_options: Regexes = ()
    """Options that make it stop at a failure without a word. A probe that reaches it takes them out."""
    fails_on_warnings: Regexes | None = None
    """If its warnings do not fail it: the options with which they do."""
    advice: str = "Take out the option that stops it"
    """For a person, when it has given up."""
    shim: str = ""
    """Shell text that edits "$@" and calls `going_on`. It is run before the program called `name`."""


@dataclass(frozen=True)
class TestRunner:
    """How did each test fare? A runner needs `read_output` or `probe`, unless it writes JUnit XML."""

    read_output: Callable[[str, Path], Report | None] | None = None
    """Given a check's output and the root, the tests in it. None if this runner did not print it."""
    command_words: tuple[str, ...] = ()
    """Text in a command that starts this runner. Where a probe has reported, output is read only for
    runners that the check starts, since tests may print anything."""
    probe: Callable[[ProbedRun], Probe] | None = None
    """Makes the runner report on each test, and leave out the files that the run does not need."""
    locate_in_junit: JunitLocator | None = None
    """Finds the file of a test that JUnit XML gives by class name."""
    read_failure: FailureReader | None = None
    """Says why a test failed, given the text that JUnit XML has on it."""
    read_load_failure: FailureReader | None = None
    """Given the output of a run that reported no test: what would not load or compile, if it says so."""
    selectors: Regexes = ()
    """What stands before a test's name in a command that runs only that test."""
    no_tests_codes: tuple[int, ...] = ()
    """The exit codes with which it says that it found no tests."""
    stray_errors: Regexes = ()
    """How it tells of an error that fails the run but no test. The one group is the test file that ran."""


@dataclass(frozen=True)
class TestSyntax:
    """What do tests look like in the source? This shows what became of them where no run does."""

    definitions: Regexes = ()
    """The start of a test. Its one group is the test's name."""
    skips: Regexes = ()
    assertions: Regexes = ()
    """The start of an assertion, for those that do not begin with assert, expect or should."""
    vacuous_assertions: Regexes = ()
    """Assertions that cannot fail."""
    script_assertions: Regexes = ()
    """What shows that a script checks something, as opposed to being the product."""
    inline: Mapping[str, str] = field(default_factory=dict)
    """For source files that end with their own tests, by extension: a regular expression for their start."""


@dataclass(frozen=True)
class CheckSettings:
    """Which files decide what a check accepts? The checks also run with these as they were."""

    files: Globs = ()
    """Files that configure a tool, or would shadow it."""
    in_manifests: Globs = ()
    """Manifests that hold such settings too."""
    restorers: Mapping[str, Callable[[SettingsEdit], str]] = field(default_factory=dict)
    """For files that also hold what any story may change, by glob: a function that gives the new text with
    the checks' settings as they were. Any other file is put back whole."""
    task_files: Globs = ()
    """Files that define the commands behind a script's or a target's name."""
    recipes: Globs = ()
    """Files that always judge the work when a check runs them, and are never the product."""
    shadows: Callable[[CommandTrace, set[str]], set[str]] | None = None
    """Given what a check runs and the new files, those that would take the place of something it runs."""
    stubs: Mapping[str, str] = field(default_factory=dict)
    """The extension of a file that a typechecker reads in place of a module, and that of the module."""
    loaders: tuple[str, ...] = ()
    """Settings files that load other files, as git's globs from the root."""
    loading_keys: tuple[str, ...] = ()
    """The settings in them that name those files."""
    root_aliases: tuple[str, ...] = ()
    """What stands for the root at the start of such a name."""
    module_file: Callable[[str], str] | None = None
    """The path of the module that a word in a command or a setting would name."""


@dataclass(frozen=True)
class EarlyExit:
    """How can code end a check with success, before the check has looked at anything?"""

    words: tuple[str, ...]
    """Only a patch with one of these is looked into."""
    count_on_import: Callable[[str, str], int]
    """Given a source file's path and text, how many successful exits importing it can reach."""
    importers: tuple[str, ...]
    """The files that may import it, as git's pathspecs."""
    folder_module: str
    """The name, less extension, of the file that is imported by its folder's name."""
    inline_program: str
    """A regular expression for the words before a program that is given on the command line."""
    failure: str
    """A statement that makes such a program fail."""


@dataclass(frozen=True)
class Weakening:
    """What shows that a check was weakened, though the code happens to pass it either way?"""

    forced_passes: Regexes = ()
    """Code that makes the test runner report success."""
    plugins: Globs = ()
    """Files that the runner loads unasked. They are searched for such code, as the tests are."""
    global_patches: Mapping[str, str] = field(default_factory=dict)
    """By extension, a regular expression for code with which loading one test changes what others see."""
    loose_settings: Regexes = ()
    """Settings that loosen a typecheck. Case is ignored."""
    strict_settings: Regexes = ()
    """Settings that make it strict. Case is ignored."""
    typecheck_sections: Mapping[str, str] = field(default_factory=dict)
    """For files that many tools share, by extension: a regular expression for the typechecker's part."""
    typecheck_opt_outs: tuple[str, ...] = ()
    """Regular expressions for comments that turn the typecheck off for a whole file."""
    doctests: tuple[str, ...] = ()
    """The same for an example in documentation that runs as a test, with the result that it expects."""
    early_exits: tuple[EarlyExit, ...] = ()


class Language(Protocol):
    """A language's module has a subclass of this, and an instance of it called LANGUAGE."""

    rank: int = 100
    """In a project of several languages, the checks of the lowest rank run first and get the plain names."""
    files: FileKinds = FileKinds()
    commands: Commands = Commands()
    runtime: Runtime = Runtime()
    output: ToolOutput = ToolOutput()
    test_runners: tuple[TestRunner, ...] = ()
    tools: tuple[Tool, ...] = ()
    test_syntax: TestSyntax = TestSyntax()
    settings: CheckSettings = CheckSettings()
    weakening: Weakening = Weakening()
    grammar: Grammar | None = None

    def detect(self, folder: Folder) -> Part | None:
        """The checks, set-up and dev server of the project in this folder, or None if it has none in this
        language. It goes by the files, and starts no program."""
        return None

    def tasks(self, folder: Folder) -> list[str]:
        """The command of each script or target that this folder defines, such as `npm run build`."""
        return []

    def revise(self, root: Folder, parts: list[Part]) -> list[Part]:
        """Amend what all languages have detected. This is for a task runner that starts their tools."""
        return parts
