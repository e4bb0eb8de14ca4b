"""The CLIs that ralph knows, in the order in which it looks for them on PATH."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from ralph.agents import parsers

_HERE = shlex.quote(str(Path(__file__).parent))


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Flags are written as in a shell. In one that takes a value, `{}` stands for it."""

    base: str
    working: str = ""
    bypass: str
    read_only: str
    read_only_env: dict[str, str] = field(default_factory=dict)
    read_folder: str = ""
    """Lets the read-only mode see a folder outside the workspace."""
    needs_copies: bool = False
    """It reads nothing under .git, where the logs are, so it is shown copies of screenshots."""
    model: str = "--model {}"
    budget: str = ""
    usage_file: str = ""
    no_session: str = ""
    resume: str = ""
    last: str = ""
    prompt_as_argument: bool = False
    parser: type[parsers.JsonStream]
    dollars: bool = False
    tokens: bool = True
    install: str
    login: str
    login_status: str = ""
    state: tuple[str, ...]
    """What it writes under the home folder."""
    state_variable: str = ""

    @property
    def program(self) -> str:
        return self.base.split()[0]


PRESETS = {
    "claude": Preset(
        base="claude -p --output-format stream-json --verbose",
        working="--permission-mode acceptEdits --allowedTools Bash",
        bypass="--dangerously-skip-permissions",
        read_only="--permission-mode dontAsk --tools Read,Grep,Glob",
        read_folder="--add-dir {}",
        budget="--max-budget-usd {}",
        no_session="--no-session-persistence",
        resume="--resume {}",
        parser=parsers.Claude,
        dollars=True,
        install="npm install -g @anthropic-ai/claude-code",
        login="Run `claude auth login`, or set ANTHROPIC_API_KEY",
        login_status="auth status",
        state=(".claude", ".claude.json", ".cache/claude-cli-nodejs", ".local/state/claude"),
        state_variable="CLAUDE_CONFIG_DIR",
    ),
    "codex": Preset(
        base="""codex exec --json --skip-git-repo-check -c 'approval_policy="never"'""",
        working="--sandbox workspace-write",
        bypass="--dangerously-bypass-approvals-and-sandbox",
        read_only="--sandbox read-only",
        model="-m {}",
        no_session="--ephemeral",
        resume="resume {}",
        last="-",
        parser=parsers.Codex,
        install="npm install -g @openai/codex",
        login="Run `codex login`, or set CODEX_API_KEY",
        login_status="login status",
        state=(".codex",),
        state_variable="CODEX_HOME",
    ),
    "gemini": Preset(
        base="gemini --output-format stream-json --skip-trust",
        working="--approval-mode auto_edit --allowed-tools run_shell_command",
        bypass="--approval-mode yolo",
        read_only=f"--policy {_HERE}/gemini-read-only.toml",
        read_folder="--include-directories {}",
        needs_copies=True,
        model="-m {}",
        parser=parsers.Gemini,
        install="npm install -g @google/gemini-cli",
        login="Run `gemini` and sign in, or set GEMINI_API_KEY",
        state=(".gemini",),
        state_variable="GEMINI_CLI_HOME",
    ),
    "opencode": Preset(
        base="opencode run --format json --title ralph",
        bypass="--auto",
        read_only="",
        read_only_env={"OPENCODE_PERMISSION": '{"edit":"deny","bash":"deny","external_directory":"allow"}'},
        model="-m {}",
        parser=parsers.OpenCode,
        dollars=True,
        install="npm install -g opencode-ai",
        login="Run `opencode auth login`",
        state=(".local/share/opencode", ".local/state/opencode", ".cache/opencode", ".config/opencode"),
    ),
    "copilot": Preset(
        base="copilot --output-format json --no-ask-user --no-auto-update",
        working="--allow-tool=write --allow-tool=shell",
        bypass="--allow-all",
        read_only="--deny-tool=write --deny-tool=shell",
        read_folder="--add-dir {}",
        usage_file="--usage-output-file {}",
        parser=parsers.Copilot,
        install="npm install -g @github/copilot",
        login="Run `copilot login`, or set COPILOT_GITHUB_TOKEN",
        state=(".copilot", ".cache/copilot"),
        state_variable="COPILOT_HOME",
    ),
    "amp": Preset(
        base="amp --stream-json",
        bypass="--dangerously-allow-all",
        read_only=f"--settings-file {_HERE}/amp-read-only.json",
        model="-m {}",
        last="-x",
        parser=parsers.Claude,
        install="npm install -g @ampcode/cli",
        login="Run `amp login`, or set AMP_API_KEY",
        state=(".amp", ".local/share/amp", ".cache/amp", ".config/amp"),
    ),
    "cursor": Preset(
        base="cursor-agent -p --trust --output-format stream-json",
        working="--force",
        bypass="--force",
        read_only="--mode ask",
        prompt_as_argument=True,
        parser=parsers.Cursor,
        tokens=False,
        install="curl https://cursor.com/install -fsS | bash",
        login="Run `cursor-agent login`, or set CURSOR_API_KEY",
        state=(".cursor", ".config/cursor", ".local/share/cursor-agent"),
    ),
}
