"""A Python and a TypeScript project with a typecheck, a linter and a suite of about ten seconds.

Each module has functions that work out a fee, and a file with a test for each. The tests wait a moment, as
if for a database, so that the suite takes about as long on any machine.
"""

import json
import sys
from dataclasses import dataclass
from importlib.metadata import version


@dataclass(frozen=True)
class App:
    """The texts are for `str.format`."""

    name: str
    settings: dict[str, str]
    """Files, by path."""
    install: str
    checks: tuple[str, ...]
    """As a person would type them. ralph detects its own."""
    module_path: str
    test_path: str
    function: str
    imports: str
    test: str

    def module(self, fees: list[int]) -> str:
        return "\n\n".join(self.function.format(fee=fee) for fee in fees)

    def tests(self, module: str, cases: list[tuple[int, int]]) -> str:
        """A test for each fee and amount."""
        names = ", ".join(sorted({f"fee_{fee}" for fee, _ in cases}))
        tests = [
            self.test.format(name=test_name(fee, amount), fee=fee, amount=amount, total=amount + fee)
            for fee, amount in cases
        ]
        return "\n\n".join([self.imports.format(module=module, names=names), *tests])


def test_name(fee: int, amount: int) -> str:
    return f"test_fee_{fee}_on_{amount}"


_PYPROJECT = """[project]
name = "shop"
version = "1"

[tool.mypy]
strict = true

[tool.ruff.lint]
select = ["B", "E4", "E7", "F", "UP"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""
_PYTHON_TOOLS = " ".join(f"{name}=={version(name)}" for name in ("mypy", "pytest", "ruff"))

PYTHON = App(
    name="Python",
    settings={
        "pyproject.toml": _PYPROJECT,
        "shop/__init__.py": "",
        ".gitignore": ".venv/\n__pycache__/\n.*_cache/\n",
    },
    install=f"'{sys.executable}' -m venv .venv && .venv/bin/pip install --quiet {_PYTHON_TOOLS}",
    checks=(".venv/bin/mypy .", ".venv/bin/ruff check .", ".venv/bin/python -m pytest"),
    module_path="shop/{}.py",
    test_path="tests/test_{}.py",
    function="""def fee_{fee}(amount: int) -> int:
    if amount < 0:
        raise ValueError("The amount is negative")
    return amount + {fee}
""",
    imports="import time\n\nfrom shop.{module} import {names}\n",
    test="""def {name}() -> None:
    time.sleep(0.06)
    assert fee_{fee}({amount}) == {total}
""",
)

_PACKAGE = {
    "name": "shop",
    "private": True,
    "type": "module",
    "scripts": {"typecheck": "tsc --noEmit", "lint": "eslint .", "test": "vitest run"},
    "devDependencies": {
        "@types/node": "20.19.0",
        "eslint": "10.17.0",
        "typescript": "5.9.3",
        "typescript-eslint": "8.77.0",
        "vitest": "4.1.12",
    },
}
_COMPILER = {"strict": True, "target": "es2022", "module": "preserve", "skipLibCheck": True}

TYPESCRIPT = App(
    name="TypeScript",
    settings={
        "package.json": json.dumps(_PACKAGE, indent=2),
        "tsconfig.json": json.dumps({"compilerOptions": _COMPILER, "include": ["src", "tests"]}, indent=2),
        "eslint.config.js": 'import ts from "typescript-eslint";\n\nexport default ts.configs.recommended;\n',
        "vitest.config.js": "export default { test: { fileParallelism: false } };\n",
        ".gitignore": "node_modules/\n",
    },
    install="npm install --no-audit --no-fund --no-package-lock --loglevel=error",
    checks=("npm run typecheck", "npm run lint", "npm test"),
    module_path="src/{}.ts",
    test_path="tests/{}.test.ts",
    function="""export function fee_{fee}(amount: number): number {{
  if (amount < 0) throw new Error("The amount is negative");
  return amount + {fee};
}}
""",
    imports="""import {{ setTimeout }} from "node:timers/promises";
import {{ expect, test }} from "vitest";
import {{ {names} }} from "../src/{module}";
""",
    test="""test("{name}", async () => {{
  await setTimeout(15);
  expect(fee_{fee}({amount})).toBe({total});
}});
""",
)
