"""Finding and masking secrets: values of secret-looking variables, and well-known token shapes."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cache

MASK = "[masked]"
_SHORTEST = 12
_SECRET_NAME = re.compile(
    r"SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIAL|APIKEY|(^|_)(KEY|PASS|PAT|AUTH|DSN)S?(_|$)", re.I
)
_POINTER_NAME = re.compile(r"_(FILE|PATH|DIR|SOCK|CREDENTIALS)$", re.I)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# Each shape begins with a literal, which lets the regex engine skip through megabytes quickly.
_SHAPES = [
    re.compile(shape)
    for shape in (
        r"sk-(?<![A-Za-z0-9]sk-)(?:(?:ant|proj|svcacct|or)-[\w-]{20,400}|[A-Za-z0-9]{32,200})",
        r"k_live_(?<=[sr]k_live_)[A-Za-z0-9]{20,200}",
        r"gh[pousr]_[A-Za-z0-9]{30,255}",
        r"github_pat_\w{30,255}",
        r"glpat-[\w-]{20,200}",
        r"xox[abeprs]-[A-Za-z0-9-]{20,200}",
        r"AKIA(?!\w{9}EXAMPLE)[A-Z0-9]{16}\b",
        r"AIza[\w-]{35}",
        r"npm_[A-Za-z0-9]{36}",
        r"pypi-AgE[\w-]{40,400}",
        r"hf_[A-Za-z0-9]{34}\b",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\\A-Za-z0-9+/=]{40,8000}(?:-----END [A-Z ]*KEY-----)?",
    )
]


class Secrets:
    """`public` says whether a value is in the repository already, and so no secret of ours to keep."""

    def __init__(self, env: Mapping[str, str], public: Callable[[str], bool] = lambda _: False) -> None:
        self._public = cache(public)
        self._names: dict[str, str] = {}
        for name, value in env.items():
            values = _URL_PASSWORD.findall(value)
            if _SECRET_NAME.search(name) and not (_POINTER_NAME.search(name) and value.startswith("/")):
                values.append(value.strip())
            self._names |= {secret: f"${name}" for secret in values if len(secret) >= _SHORTEST}

    def find(self, text: str) -> dict[str, str]:
        """The secrets in the text, as they are spelled there, each with words that name it safely."""
        found = {token: "an access token or key" for shape in _SHAPES for token in shape.findall(text)}
        found = {token: name for token, name in found.items() if not self._public(token)}
        for value, name in self._names.items():
            for spelling in {value, json.dumps(value)[1:-1]}:
                if spelling in text and not self._public(value):
                    found[spelling] = f"the value of {name}"
        return found

    def mask(self, text: str) -> str:
        for secret in sorted(self.find(text), key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    def mask_all(self, value: object) -> object:
        """Plain data with every string in it masked."""
        match value:
            case str():
                return self.mask(value)
            case list():
                return [self.mask_all(item) for item in value]
            case dict():
                return {key: self.mask_all(item) for key, item in value.items()}
        return value
