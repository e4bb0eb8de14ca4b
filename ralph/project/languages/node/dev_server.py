"""Works out how to start a Node project's dev server on a port of ralph's choosing."""

import re

from ralph.project.languages.node.package import Package

_VITE_OPTIONS = "--host 127.0.0.1 --port {port} --strictPort"
_OPTIONS_BY_SERVER = {
    r"vite( dev| serve)?": _VITE_OPTIONS,
    r"next( dev)?": "--hostname 127.0.0.1 --port {port}",
    r"(astro|nuxt|nuxi|react-router) dev|ng serve|webpack serve": "--host 127.0.0.1 --port {port}",
}
_VARIABLES = r"(?:cross-env |\w+=\S+ )*"
_OWN_OPTIONS = r"( -[^;&|]*)?"
_NO_SERVER = re.compile(
    r"(tsc|tsup|rollup|esbuild|electron|expo|react-native|vitest|jest|echo|\S+ build)\b[^&]*"
)


def dev_server(packages: list[Package]) -> str | None:
    """The command of the first package that has a server."""
    for package in packages:
        if command := _server_of(package):
            return package.from_root(command)
    return None


def _server_of(package: Package) -> str | None:
    is_command_line_tool = "bin" in package.manifest
    for name in ("dev", "start", "serve"):
        if not package.scripts.get(name):
            continue
        last_command = package.scripts[name].rpartition("&&")[2].strip()
        for server, options in _OPTIONS_BY_SERVER.items():
            if re.fullmatch(f"{_VARIABLES}(?:{server}){_OWN_OPTIONS}", last_command):
                return package.run(name, options)
        if not _NO_SERVER.fullmatch(last_command) and not is_command_line_tool:
            return "PORT={port} HOST=127.0.0.1 BROWSER=none " + package.run(name)
    if "vite" in package.dependencies and package.folder.text("index.html"):
        return f"{package.program('vite')} {_VITE_OPTIONS}"
    return None
