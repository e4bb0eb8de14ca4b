"""Whether a scheduler may be spoken to, and how. Nothing here touches the network."""

import ipaddress
import re
from pathlib import Path
from typing import Any, cast

import distributed

from ralph.model.config import ClusterSettings
from ralph.model.errors import RalphError

_ADDRESS = re.compile(r"(?:(tcp|tls)://)?([\w.-]+|\[[0-9A-Fa-f:.]+\]):(\d{1,5})/?")
_CERTIFICATES = "set `tls_ca`, `tls_cert` and `tls_key` under [cluster] in ralph.toml"


def secured(address: str, settings: ClusterSettings, root: Path) -> tuple[str, Any]:
    """The address in full, and Dask's `Security` for it."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise RalphError(
            f'"{address}" is not a scheduler\'s address. Write tls://HOST:PORT, or tcp://127.0.0.1:PORT.'
        )
    scheme, host, port = match.groups()
    scheme = scheme or ("tls" if settings.tls_cert else "tcp")
    if scheme == "tcp" and not _is_loopback(host):
        raise RalphError(
            f"{address} is not a loopback address, so it needs TLS: whoever can reach a Dask cluster can run "
            f"code on it. Use tls://{host}:{port}, and {_CERTIFICATES}."
        )
    return f"{scheme}://{host}:{port}", _certificates(settings, root) if scheme == "tls" else None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _certificates(settings: ClusterSettings, root: Path) -> Any:
    given = {
        "tls_ca_file": settings.tls_ca,
        "tls_client_cert": settings.tls_cert,
        "tls_client_key": settings.tls_key,
    }
    paths = {key: root / Path(name).expanduser() for key, name in given.items() if name}
    if missing := [path for path in paths.values() if not path.is_file()]:
        raise RalphError(f"{missing[0]} is named under [cluster] in ralph.toml, but there is no such file.")
    try:
        security = cast(Any, distributed).Security(
            require_encryption=True, **{key: str(path) for key, path in paths.items()}
        )
        usable = security.get_connection_args("client")["ssl_context"]
    except OSError as error:
        raise RalphError(
            f"The TLS certificates cannot be loaded: {error}. Check them, or {_CERTIFICATES}."
        ) from None
    if not usable:
        raise RalphError(f"A tls:// scheduler admits only clients with a certificate: {_CERTIFICATES}.")
    return security
