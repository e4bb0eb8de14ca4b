// Preloaded into every Node process of a check. It makes test runners and task runners go on after a failure,
// records each test's outcome as a JSON list of [file, name, outcome, error], leaves out what a narrowed run does
// not need, and notes which programs came to their end. probe.py puts a copy beside settings.json in a temporary
// folder, since task runners pass NODE_OPTIONS on but not other variables.
"use strict";
const fs = require("fs");
const path = require("path");

const here = (name) => path.join(__dirname, name);
const report = here(`${Date.now()}-${process.pid}.report`);
const hasReported = () => !settings().wantsReports || fs.existsSync(report);
const settings = () => JSON.parse(fs.readFileSync(here("settings.json"), "utf8"));
const hasOption = (name) => process.argv.some((word) => word.split("=")[0] === name);
const FIRST_ARGUMENT = 2;
const BOOLEAN = /^(true|false)$/;
const LONGEST_ERROR = 3000;
const ROOM_FOR_ERRORS = 4e6;

// Of a long error it keeps both ends: the message is at the start, and the stack at the end.
function save(rows) {
  const half = Math.min(LONGEST_ERROR, ROOM_FOR_ERRORS / rows.filter((row) => row[3]).length) / 2;
  const short = (text) => (text.length > 2 * half ? `${text.slice(0, half)}\n${text.slice(-half)}` : text);
  const shortened = rows.map(([file, name, outcome, error]) => [file, name, outcome, short(error || "")]);
  fs.writeFileSync(report, JSON.stringify(shortened));
}

// An error as Node prints it. Test runners may leave its message out of its stack, and Vite the file it could not parse.
function textOf(error) {
  if (!error || typeof error.message !== "string") return typeof error === "string" ? error : "";
  const stack = `${error.stack || ""}`;
  const text = stack.includes(error.message) ? stack : `${error.name}: ${error.message}\n${stack.replace(/^(?! +at ).*/gm, "")}`;
  const { id } = error.__vitest_rollup_error__ || error;
  return typeof id === "string" && path.isAbsolute(id) ? `${text}\n    at ${id}:1:1` : text;
}

function addArguments(words) {
  const end = process.argv.indexOf("--", FIRST_ARGUMENT);
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

// Takes out each `--bail`, `--bail=2` and `--bail 2`.
function dropOptions(names, value) {
  for (let index = FIRST_ARGUMENT; index < process.argv.length && process.argv[index] !== "--"; index++) {
    if (!names.includes(process.argv[index].split("=")[0])) continue;
    process.argv.splice(index, names.includes(process.argv[index]) && value.test(process.argv[index + 1]) ? 2 : 1);
    index--;
  }
}
const dropBail = () => dropOptions(["--bail", "-b"], /^(\d+|true|false)$/);

// A program that is killed has not ended.
function noteEnd(name, hasEnded = () => true) {
  process.on("exit", () => {
    try {
      if (hasEnded()) fs.appendFileSync(here("ended"), `${name}\n`);
    } catch {} // it has outlived the check, or may not write there
  });
}

// Vitest and Jest take extensions only by path, and each wants a module to itself.
function moduleFor(name) {
  const file = here(`${process.pid}-${name}.cjs`);
  fs.writeFileSync(file, `module.exports = require(${JSON.stringify(__filename)}).${name};`);
  return file;
}

// As when its worker died.
const wasCutShort = ({ result, mode }) => (result ? ["run", "queued"].includes(result.state) : mode === "run");
let wasVitestCutShort = false;
let vitestHasFiles;

function vitestRows(file, task, names) {
  const { state, errors } = task.result || {};
  const row = (outcome) => [file, names.join(" > "), outcome, textOf((errors || [])[0])];
  if (!task.tasks) return wasCutShort(task) ? [] : [row({ pass: "passed", fail: "failed" }[state] || "skipped")];
  const rows = task.tasks.flatMap((child) => vitestRows(file, child, [...names, child.name]));
  if (state !== "fail" || rows.some((row) => row[2] === "failed")) return rows;
  return [...rows, row(names.length ? "failed" : "broken")];
}

// Each project still finds its own test files. No option would do: a name on the command line adds to the names
// that are there, and --exclude neither reaches the projects of a workspace nor may be repeated in Vitest 1.
function narrowVitestProject(project, only) {
  const findFiles = project.globTestFiles;
  const wanted = (files) => {
    const kept = files.filter((file) => only.includes(file));
    vitestHasFiles = vitestHasFiles || kept.length > 0;
    return kept;
  };
  project.globTestFiles = async (...filters) => {
    const found = await findFiles.apply(project, filters);
    if (Array.isArray(found)) return wanted(found);
    return { ...found, testFiles: wanted(found.testFiles), typecheckTestFiles: wanted(found.typecheckTestFiles) };
  };
}

exports.VitestReporter = class {
  onInit(vitest) {
    const { only } = settings();
    if (only) (vitest.projects || [vitest]).forEach((project) => narrowVitestProject(project, only));
  }
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
  onFinished(files = []) {
    wasVitestCutShort = files.some(wasCutShort);
    const byProject = [...files].sort((a, b) => `${a.projectName}`.localeCompare(`${b.projectName}`));
    save(byProject.flatMap((file) => vitestRows(file.filepath, file, [])));
  }
};

// Before 0.31 it has no `bail`, and refuses the option.
function vitestCanBail() {
  try {
    const manifest = path.join(fs.realpathSync(process.argv[1]), "../package.json");
    const [major, minor] = JSON.parse(fs.readFileSync(manifest, "utf8")).version.split(".").map(Number);
    return major > 0 || minor >= 31;
  } catch {
    return true;
  }
}

function attachToVitest() {
  if (["list", "bench", "init"].includes(process.argv[FIRST_ARGUMENT])) return;
  const { only, wantsReports } = settings();
  dropBail();
  if (vitestCanBail()) addArguments(["--bail=0"]);
  noteEnd("vitest", () => hasReported() && !wasVitestCutShort);
  if (!wantsReports) return;
  if (!hasOption("--reporter")) addArguments(["--reporter=default"]);
  addArguments([`--reporter=${moduleFor("VitestReporter")}`]);
  if (!only) return;
  dropOptions(["--coverage", "--coverage.enabled", "--no-coverage", "--passWithNoTests"], BOOLEAN);
  addArguments(["--coverage.enabled=false", "--passWithNoTests"]);
  process.on("exit", (code) => code === 0 && vitestHasFiles === false && save([])); // Vitest 1 then calls no reporter
}

exports.jestProcessor = (results) => {
  const rowsOf = ({ testFilePath, testResults, testExecError, failureMessage }) => [
    ...testResults.map(({ ancestorTitles, title, status, failureMessages }) => [
      testFilePath,
      [...ancestorTitles, title].join(" > "),
      status === "passed" || status === "failed" ? status : "skipped",
      (failureMessages || [])[0],
    ]),
    ...(testExecError ? [[testFilePath, "", "broken", textOf(testExecError) || failureMessage]] : []),
  ];
  save(results.testResults.flatMap(rowsOf));
  return results;
};

exports.jestFilter = (files) => {
  const { only } = settings();
  const kept = files.filter((file) => only.includes(file));
  return { filtered: [...kept, ...kept.map((test) => ({ test }))] }; // as Jest 30 wants them, and as Jest 29
};

function attachToJest() {
  dropBail();
  addArguments(["--bail=0"]);
  noteEnd("jest", hasReported);
  if (!settings().wantsReports) return;
  if (!hasOption("--testResultsProcessor")) addArguments([`--testResultsProcessor=${moduleFor("jestProcessor")}`]);
  if (settings().only && !hasOption("--filter")) {
    dropOptions(["--coverage", "--collectCoverage", "--collect-coverage", "--no-coverage"], BOOLEAN);
    addArguments([`--filter=${moduleFor("jestFilter")}`, "--passWithNoTests", "--coverage=false"]);
  }
}

// `node --test` runs each file in a child, which serializes its events for the parent. Listening there
// leaves the user's reporters alone, and never sees the pass that the parent awards a file for exiting 0.
function attachToNodeTest() {
  const { only, wantsReports } = settings();
  if (!wantsReports) return;
  const file = process.argv[1];
  if (only && !only.includes(file)) {
    save([]);
    process.exit(0);
  }
  const rows = [];
  const names = [];
  let thrown; // before an event come its errors, and of those the innermost is first
  const listen = ({ type, data }) => {
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") return;
    const skipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);
    const name = [...names.slice(0, data.nesting), data.name].join(" > ");
    const blamed = (row) => row[2] === "failed" && row[1].startsWith(`${name} > `);
    if (data.details.type === "suite" && (type === "test:pass" || rows.some(blamed))) return;
    const outcome = skipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
    rows.push([file, name, outcome, textOf(thrown)]);
  };
  const { prototype } = require("v8").DefaultSerializer;
  const writeValue = prototype.writeValue;
  prototype.writeValue = function (value) {
    if (value && value.data && typeof value.type === "string") {
      listen(value);
      thrown = undefined;
    } else if (value && value.properties && !thrown) {
      thrown = Object.fromEntries(Object.entries(value.properties).map(([key, held]) => [key, held.value]));
    }
    return writeValue.call(this, value);
  };
  const broken = [file, "", "broken"];
  save([broken]); // stands if the process is killed
  process.on("uncaughtExceptionMonitor", (error) => (broken[3] = broken[3] || textOf(error)));
  process.on("exit", (code) => save(code && !rows.some((row) => row[2] === "failed") ? [...rows, broken] : rows));
}

// A program that is installed globally is started through a link.
function runner() {
  if (process.env.NODE_TEST_CONTEXT) return attachToNodeTest;
  const program = process.argv[1] || "";
  return runnerAt(program) || (fs.existsSync(program) && runnerAt(fs.realpathSync(program)));
}

function runnerAt(program) {
  if (/\/(\.bin\/vitest|vitest\/vitest\.mjs)$/.test(program)) return attachToVitest;
  if (/\/(\.bin\/jest|jest(-cli)?\/bin\/jest(\.js)?|react-scripts\/scripts\/test\.js)$/.test(program)) return attachToJest;
}

// Its test runner and that runner's workers, or the driver behind its Python package.
const PLAYWRIGHT = /\/(\.bin\/playwright|(@playwright\/[\w-]+|playwright)\/(cli|(lib|driver)\/.+)\.js|bin\/playwright)$/;

// For the programs that give no report. Each says whether it will now go on after a failure.
const GO_ON = {
  mocha() {
    dropBail();
    addArguments(["--no-bail"]);
    return true;
  },
  turbo() {
    const { tasks } = settings();
    if (process.argv[FIRST_ARGUMENT] !== "run" && !tasks.includes(process.argv[FIRST_ARGUMENT])) return false;
    dropOptions(["--continue"], /^(never|dependencies-successful|always)$/);
    addArguments(["--continue"]);
    return true;
  },
  pnpm() {
    if (!["-r", "--recursive", "-F", "--filter"].some(hasOption) || hasOption("--bail")) return false;
    process.env.npm_config_bail = process.env.pnpm_config_bail = "false";
    return true;
  },
};

// Such a program may come before the tests within one package script, and would stop it for a missing name.
function onlyAnalyzes(name) {
  if (!/\/node_modules\//.test(process.argv[1] || "")) return false;
  if (name === "tsc" || name === "vue-tsc") return hasOption("--noEmit");
  return name === "eslint" || (name === "prettier" && ["--check", "-c", "--list-different", "-l"].some(hasOption));
}

// ESLint is told what to leave out: a file that it was told to lint, it would lint against its settings.
function narrowEslint() {
  if (/--max-warnings[= ](?!0\b)/.test(process.argv.join(" "))) return; // that counts the warnings of all files
  const wanted = settings().only.map((file) => path.relative(".", file).split("/"));
  const onTheWay = new Set(wanted.flat());
  const folders = wanted.flatMap((names) => names.map((_, depth) => path.join(".", ...names.slice(0, depth))));
  const inside = [...new Set(folders)].filter((folder) => !folder.startsWith("..") && fs.existsSync(folder));
  const others = inside.flatMap((folder) =>
    fs
      .readdirSync(folder)
      .filter((name) => !onTheWay.has(name) && /^[\w.-]+$/.test(name)) // so no pattern matches more than it should
      .map((name) => `--ignore-pattern=${path.join(folder, name)}`),
  );
  addArguments([...others, "--no-error-on-unmatched-pattern"]);
}

function watchProgram() {
  const name = process.execArgv.includes("--test") ? "node --test" : path.parse(process.argv[1] || "").name;
  if (settings().testsOnly && onlyAnalyzes(name)) process.exit(0);
  if (settings().isForALinter && name === "eslint" && onlyAnalyzes(name)) narrowEslint();
  if (Object.keys(GO_ON).includes(name) && GO_ON[name]()) noteEnd(`${name} going on`);
  noteEnd(name);
}

const isPartOfTheCheck = () => (process.env.NODE_OPTIONS || "").includes(settings().preload);
const { isMainThread } = require("worker_threads");
if (isMainThread && PLAYWRIGHT.test(process.argv[1] || "")) {
  require("./playwright/preload.cjs");
} else if (isMainThread && !process.env.PYTEST_CURRENT_TEST && !process.env.TEST_WORKER_INDEX && isPartOfTheCheck()) {
  const attach = runner();
  if (attach) {
    // A runner that the tests themselves start is no part of this check.
    process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(settings().preload, "");
    delete process.env.PYTEST_ADDOPTS;
  }
  (attach || watchProgram)();
}
