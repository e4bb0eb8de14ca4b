"""Works out how to start a Django, Flask, FastAPI or Starlette app on a port of ralph's choosing."""

import re
import shlex

from ralph.project.languages.python.launcher import Launcher
from ralph.project.languages.python.manifests import Manifests, entries
from ralph.project.languages.support.reading import table

APP_FILES = ("app.py", "main.py", "server.py", "wsgi.py", "asgi.py", "__init__.py")
_APP = re.compile(
    r"""
      ^(?P<variable>\w+) (?::[ ]*[\w.]+)? [ ]*=[ ]* (?:\w+\.)? (?:Flask|FastAPI|Starlette)\(  # app = Flask(
    | ^def[ ] (?P<factory>create_app)\(
    """,
    re.M | re.VERBOSE,
)
_MOST_PACKAGES = 5


def dev_server(manifests: Manifests, launcher: Launcher) -> str | None:
    if "manage.py" in manifests.file_names:
        return launcher.python() + " manage.py runserver 127.0.0.1:{port} --noreload"
    for folder in _app_folders(manifests):
        for name in APP_FILES:
            path = folder + name
            if server := _server_for(path, manifests.folder.text(path)):
                return f"{launcher.python()} -m {server} --host 127.0.0.1 --port {{port}}"
    return None


def _app_folders(manifests: Manifests) -> list[str]:
    own_package = str(table(manifests.pyproject, "project").get("name", "app")).replace("-", "_")
    in_src = [entry.name for entry in entries(manifests.folder.path / "src") if entry.name.isidentifier()]
    return ["", "app/", f"{own_package}/", "src/", *(f"src/{name}/" for name in in_src[:_MOST_PACKAGES])]


def _server_for(path: str, source: str) -> str | None:
    """The module and the arguments that serve the app in this file, if it has one."""
    app = _APP.search(source)
    if not app:
        return None
    if "Flask(" in source:
        return f"flask --app {shlex.quote(path.removesuffix('/__init__.py'))} run"
    if "FastAPI(" not in source and "Starlette(" not in source:
        return None
    module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    words = ["uvicorn", f"{module}:{app['variable'] or app['factory']}"]
    if app["factory"]:
        words.append("--factory")
    if path.startswith("src/"):
        words += ["--app-dir", "src"]
    return shlex.join(words)
