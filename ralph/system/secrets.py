"""Finding and masking secrets: values of secret-looking variables, and well-known token shapes."""

import copy
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from dotenv.parser import parse_stream

from ralph.model.text import decode
from ralph.system.bounded import start_of
from ralph.system.git import Git
from ralph.system.scanning import Window

MASK = "[masked]"
_SHORTEST = 12
_MOST_LOOKED_UP = 200
_LARGEST_DOTENV = 1 << 20
_SECRET_NAME = re.compile(
    r"""
      SECRET | TOKEN(?!I[SZ]ER) | PASSW | PASSPHRASE | CREDENTIAL | APIKEY
    | (^|_) (KEY|PASS|PAT|AUTH|DSN) S? (_|$)  # only as whole words: not KEYBOARD, PATH or AUTHOR
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A variable such as TOKEN_FILE may only say where the secret is.
_POINTER_NAME = re.compile(r"_(FILE|PATH|DIR|SOCK|CREDENTIALS)$", re.IGNORECASE)
# One such as AUTH_URL or TOKEN_TYPE may be a setting that goes with the secret.
_SETTING_NAME = re.compile(
    r"""
      ^ (?!.*(SECRET|HOOK)) .* _(URL|URI|ENDPOINT) S? $  # a webhook's address is itself the secret
    | _(HOST|DOMAIN|ISSUER|AUDIENCE|REALM|SCOPE|TYPE|METHOD|MODE|PROVIDER|BACKEND|STRATEGY|ALGORITHM|NAME)S?$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PLAIN_VALUE = re.compile(
    r"""
    (?! .* ([A-Za-z0-9]{16} | [0-9a-f-]{32}) )  # nothing in it looks like a key or a UUID
    [\w.:/, -]+                                 # words, or an address without a query
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""
      .* x{12} $            # ghp_xxxxxxxxxxxx
    | (?!.*[a-z0-9]{13})    # sk-ant-your-key-here, but nothing with a long random part
      .* [-_] (your|here|example|placeholder|changeme|dummy|fake|x{4,}) ([-_]|$)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_QUOTED = re.compile(r"""([\w.]+)[ \t]*=[ \t]*(["'])(.*?)\2""")
_DOTENV = re.compile(r"(.*/)?\.env(\.\w+)?")  # .env, web/.env.local
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")  # postgres://user:PASSWORD@host
# Each shape begins with a literal, which lets the regex engine skip through megabytes quickly.
_SHAPES = [
    re.compile(shape)
    for shape in (
        # Anthropic, OpenAI and OpenRouter
        r"sk-(?<![A-Za-z0-9]sk-)(?:(?:ant|proj|svcacct|or)-[\w-]{20,400}|[A-Za-z0-9]{32,200})",
        r"k_live_(?<=[sr]k_live_)[A-Za-z0-9]{20,200}",  # Stripe
        r"gh[pousr]_[A-Za-z0-9]{30,255}",  # GitHub
        r"github_pat_\w{30,255}",  # GitHub
        r"glpat-[\w-]{20,200}",  # GitLab
        r"xox[abeprs]-[A-Za-z0-9-]{20,200}",  # Slack
        r"AKIA(?!\w{9}EXAMPLE)[A-Z0-9]{16}\b",  # AWS
        r"AIza[\w-]{35}",  # Google
        r"npm_[A-Za-z0-9]{36}",
        r"pypi-AgE[\w-]{40,400}",
        r"hf_[A-Za-z0-9]{34}\b",  # Hugging Face
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\\A-Za-z0-9+/=]{40,8000}(?:-----END [A-Z ]*KEY-----)?",
    )
]


class Secrets:
    """Take a project's from `Project.secrets`, and mask where text leaves ralph: not on the way there."""

    def __init__(self, *variables: Mapping[str, str]) -> None:
        self._is_public: Callable[[str], bool] = lambda _: False
        self._names: dict[str, str] = {}
        for source in reversed(variables):  # the first source to have a value gives it its name
            self._names |= _secret_values(source)

    @staticmethod
    def of(git: Git | None) -> "Secrets":
        """Those in the environment, and in the repository's ignored .env files."""
        if git is None:
            return Secrets(os.environ)
        dotenvs = [git.root / name for name in git.ignored_files() if _DOTENV.fullmatch(name)]
        return Secrets(os.environ, *(read_dotenv(start_of(path, _LARGEST_DOTENV) or b"") for path in dotenvs))

    def except_those_in(self, git: Git, tree: str) -> "Secrets":
        """The same, less what the tree holds, such as a test's made-up token, which agents may copy."""
        known: dict[str, bool] = {}
        misses = 0

        def is_public(text: str) -> bool:
            """Each look-up searches the whole tree. After a flood of secrets, the rest are taken for such."""
            nonlocal misses
            if text not in known and misses < _MOST_LOOKED_UP:
                known[text] = git.holds_text(tree, text)
                misses += not known[text]
            return known.get(text, False)

        secrets = copy.copy(self)
        secrets._is_public = is_public
        return secrets

    def find(self, text: str) -> dict[str, str]:
        """The secrets in the text, as they are spelled there, each with words that name it safely."""
        suspects = self._suspects(Window.of(text))
        return {spelling: name for spelling, value, name in suspects if not self._is_public(value)}

    def first_added(self, old: Iterable[Window], new: Iterable[Window]) -> str | None:
        """The words for a secret that only the new version of a text has. Both may be of any length."""
        had = None
        for window in new:
            for spelling, value, name in self._suspects(window):
                if had is None:
                    had = {found for each in old for found, _, _ in self._suspects(each)}
                if spelling not in had and not self._is_public(value):
                    return name
        return None

    def _suspects(self, window: Window) -> Iterator[tuple[str, str, str]]:
        """Each one's spelling, value and name. It is a secret unless it is public."""
        for shape in _SHAPES:
            for token in window.matches(shape):
                if not _PLACEHOLDER.match(token[0]):
                    yield token[0], token[0], "an access token or key"
        for value, name in self._names.items():
            as_in_json = json.dumps(value)[1:-1]
            for spelling in {value, as_in_json}:
                if spelling in window.text:
                    yield spelling, value, f"the value of {name}"

    def mask(self, text: str) -> str:
        found = self.find(text)
        if len(found) > _MOST_LOOKED_UP:  # a pass for each would take too long
            for shape in _SHAPES:
                text = shape.sub(MASK, text)
            found = self.find(text)
        for secret in sorted(found, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    def mask_all(self, value: Any) -> Any:
        """Plain data with every string in it masked."""
        match value:
            case str():
                return self.mask(value)
            case list():
                return [self.mask_all(item) for item in value]
            case dict():
                return {key: self.mask_all(item) for key, item in value.items()}
        return value


def read_dotenv(data: bytes) -> dict[str, str]:
    variables = {}
    for binding in parse_stream(io.StringIO(decode(data, "replace"))):
        if binding.key and binding.value:
            variables[binding.key] = binding.value
        elif binding.error:  # such as KEY="value"; which a shell reads, and which is a secret all the same
            variables |= {name: value for name, _, value in _QUOTED.findall(binding.original.string)}
    return variables


def _secret_values(variables: Mapping[str, str]) -> dict[str, str]:
    """The values that are secret, each with the name of its variable."""
    names: dict[str, str] = {}
    for name, value in variables.items():
        values = _URL_PASSWORD.findall(value)
        is_pointer = _POINTER_NAME.search(name) and value.startswith(("/", "./", "~/"))
        is_setting = _SETTING_NAME.search(name) and _PLAIN_VALUE.fullmatch(value.strip())
        if _SECRET_NAME.search(name) and not (is_pointer or is_setting):
            values.append(value.strip())
        names |= {secret: f"${name}" for secret in values if len(secret) >= _SHORTEST}
    return names
