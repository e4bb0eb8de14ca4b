"""JavaScript and TypeScript on Node: with npm, pnpm, Yarn or Bun, as one package or as workspaces."""

import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ralph.project.languages.base import (
    CheckSettings,
    FileKinds,
    Language,
    Runtime,
    TestRunner,
    ToolOutput,
)
from ralph.project.languages.node import detection, restorers
from ralph.project.languages.node.bun_output import read_bun_test
from ralph.project.languages.node.commands import COMMANDS
from ralph.project.languages.node.failures import read_failure
from ralph.project.languages.node.playwright.probe import PlaywrightProbe
from ralph.project.languages.node.probe import NodeProbe
from ralph.project.languages.node.syntax import GRAMMAR
from ralph.project.languages.node.tools import TOOLS
from ralph.project.languages.node.weakening import TEST_SYNTAX, WEAKENING
from ralph.project.languages.support.detecting import Folder, Part


def _installed_programs(root: Path) -> list[Path]:
    return [root / "node_modules/.bin"]


def _task_caches_off(root: Folder, command: str, caches: Path) -> AbstractContextManager[dict[str, str]]:
    return nullcontext({"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"})


class Node(Language):
    rank = 20
    files = FileKinds(
        source=("*.{,c,m}{js,jsx,ts,tsx}", "*.{vue,svelte}"),
        tests=(re.compile(r"[^/][._-]cy\.\w+$"),),  # Cypress's, as in cart.cy.ts
        test_folders=("{__tests__,__mocks__,cypress}/",),
        snapshots=("__snapshots__/", "?*-snapshots/", "*.snap"),
        manifests=(
            "{package,package-lock,npm-shrinkwrap}.json",
            "{pnpm-lock,pnpm-workspace}.yaml",
            "{yarn.lock,bun.lock,bun.lockb}",
        ),
        detected_from=("tsconfig.json", "playwright.config.*"),
        never_committed=(
            "{node_modules,.turbo,.next}/",
            "{playwright-report,blob-report,playwright/.cache,playwright/.auth}/",
            "{.last-run.json,test-failed-?.png}",
            # Playwright's, at the top of a package. Deeper down, it may be a part of the product.
            re.compile(r"^((apps|packages)/[^/]+/|(?!(src|app|lib|pages|components)/)[^/]+/)?test-results/"),
        ),
        built=(
            "{bower_components,.yarn,.pnpm-store,.husky/_}/",
            "{.nuxt,.output,.svelte-kit,.astro,.vite,.parcel-cache,.nx,.angular,.expo}/",
            "*.{tsbuildinfo,d.ts}",
            ".pnp.?*",
        ),
        compiled={"tsconfig.json": ("*js",)},
    )
    commands = COMMANDS
    runtime = Runtime(
        not_inherited=(
            *("NODE_TEST_CONTEXT", "TEST_WORKER_INDEX"),  # a check is no part of a test that started ralph
            *("CLAUDECODE", "AGENT", "REPL_ID"),  # with these, Bun names only the tests that fail
        ),
        program_folders=_installed_programs,
        package_caches=(
            ".npm",
            ".bun/install",
            ".local/share/pnpm",
            ".yarn/berry",
            ".local/share/yarn/berry",
        ),
        fresh_caches=_task_caches_off,
    )
    output = ToolOutput(
        faults=(r"(fatal )?error TS\d+: ",),
        summaries=("npm (error|ERR!|warn|notice)", "ELIFECYCLE", "error Command failed"),
        noise=(r"at .*(node_modules|node:internal|\(node:)",),
        volatile=(r"(?<=node):\d+",),  # the process id in "(node:4711) Warning"
        not_installed=("Couldn't find a script named",),
        failed_tasks=(
            r"\S+#\S+: +ERROR ",  # Turbo
            r"ERROR +\S+@\S* \S+: `",  # pnpm
            "npm (error|ERR!) +(in )?workspace",
            r"\S+ \S+: Exited with code [1-9]",  # Bun
            "The command failed (in|for) workspace",  # Yarn
            detection.FAILED_IN,
        ),
        labels=(r"[@\w./-]+[: ]{task}:(?: (?!Exited with code)|$)",),
    )
    test_runners = (
        TestRunner(
            probe=NodeProbe,
            read_failure=read_failure,
            selectors=(r"\s(?:-t|--test-?[nN]ame-?[pP]attern)[ =]",),
            stray_errors=(r'This error originated in "([^"\n]+)" test file',),
        ),
        TestRunner(probe=PlaywrightProbe, selectors=(r"\s(?:-g|--grep)[ =]",)),
        TestRunner(read_output=read_bun_test, command_words=("bun ",)),
    )
    tools = TOOLS
    test_syntax = TEST_SYNTAX
    settings = CheckSettings(
        files=(
            "{tsconfig,jsconfig}*.json",
            "{vite,vitest,jest,playwright,eslint,ava,karma}.{config,workspace,setup}.?*",
            "{.mocharc,.eslintrc,.eslintignore}*",
            "{biome.json,biome.jsonc,turbo.json,bunfig.toml,.npmrc}",
            re.compile(r"(^|/)setupTests\.\w+$"),
        ),
        in_manifests=("package.json",),
        restorers={
            "package.json": restorers.restore_package,
            "tsconfig*.json": restorers.restore_tsconfig,
            "vite.config.*": restorers.restore_vite_config,
        },
        task_files=("*package.json",),
        loaders=("*.config.*", "tsconfig*.json"),
        loading_keys=("setupFiles", "globalSetup", "extends"),
        root_aliases=("<rootDir>/",),
    )
    weakening = WEAKENING
    grammar = GRAMMAR

    def detect(self, folder: Folder) -> Part | None:
        return detection.detect(folder)

    def tasks(self, folder: Folder) -> list[str]:
        return detection.scripts(folder)


LANGUAGE = Node()
