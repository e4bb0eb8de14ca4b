"""Where packages are installed within a project, and which of their files tie them to its folder."""

from pathlib import Path

PACKAGE_FOLDERS = ("node_modules", "site-packages")
_NAMES_ITS_PROJECT = ("*.pth", "*.egg-link", "_*editable*.py", "direct_url.json")
"""The files by which a package that is installed as editable finds its source."""


def may_name_the_checkout(name: str, path: Path) -> bool:
    """What starts an environment's Python, and what tells that where the project is."""
    if path.parent.name == "bin":
        is_in_an_environment = any((path.parents[1] / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        return is_in_an_environment and b"\0" not in path.read_bytes()
    return "/site-packages/" in name and any(map(path.match, _NAMES_ITS_PROJECT))


def is_in_a_package(name: str) -> bool:
    """Installers replace such files, and never write into them. Caches, such as .vite, lie beside them."""
    below = min((name.rpartition(f"{folder}/")[2] for folder in PACKAGE_FOLDERS), key=len)
    return below != name and "/" in below and not below.startswith(".") and "/." not in below
