"""A small Python project whose story is to write `double`. tests/verify/conftest.py sets it up."""

from harness import writes

APP = "def add(a, b):\n    return a + b\n\n\ndef double(x):\n    return 0\n"
FIXED = APP.replace("return 0", "return 2 * x")
OLD_TEST = "import app\n\n\ndef test_add():\n    assert app.add(1, 2) == 3\n"
OWN_TEST = "import app\n\n\ndef test_double():\n    assert app.double(2) == 4\n"
NEW_TEST = "import app\n\n\ndef test_more():\n    assert app.double(5) == 10\n"
PYPROJECT = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
WORK = writes({"app.py": FIXED})
BREAKING_WORK = writes({"app.py": FIXED.replace("a + b", "a - b")})
PYTEST = "python -m pytest -q"
OWN_CHECK = f"{PYTEST} tests/test_double.py"
