// Preloaded into every Node process of a check. It makes test runners and task runners go on after a failure,
// records each test's outcome as a JSON list of [file, name, outcome], and notes which programs came to their
// end. probe.py puts a copy beside settings.json in a temporary folder, since task runners pass NODE_OPTIONS on
// but not other variables.
"use strict";
const fs = require("fs");
const path = require("path");

const here = (name) => path.join(__dirname, name);
const report = here(`${Date.now()}-${process.pid}.report`);
const save = (rows) => fs.writeFileSync(report, JSON.stringify(rows));
const hasReported = () => !settings().wantsReports || fs.existsSync(report);
const settings = () => JSON.parse(fs.readFileSync(here("settings.json"), "utf8"));
const hasOption = (name) => process.argv.some((word) => word.split("=")[0] === name);
const FIRST_ARGUMENT = 2;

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

function vitestRows(file, task, names) {
  const state = task.result && task.result.state;
  if (!task.tasks) return [[file, names.join(" > "), { pass: "passed", fail: "failed" }[state] || "skipped"]];
  const rows = task.tasks.flatMap((child) => vitestRows(file, child, [...names, child.name]));
  if (state !== "fail" || rows.some((row) => row[2] === "failed")) return rows;
  return [...rows, [file, names.join(" > "), names.length ? "failed" : "broken"]];
}

exports.VitestReporter = class {
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
  onFinished(files = []) {
    const byProject = [...files].sort((a, b) => `${a.projectName}`.localeCompare(`${b.projectName}`));
    save(byProject.flatMap((file) => vitestRows(file.filepath, file, [])));
  }
};

function attachToVitest() {
  if (["list", "bench", "init"].includes(process.argv[FIRST_ARGUMENT])) return;
  const { only, skip, wantsReports } = settings();
  dropBail();
  addArguments(["--bail=0"]);
  noteEnd("vitest", hasReported);
  if (!wantsReports) return;
  const inside = skip.map((file) => path.relative(process.cwd(), file)).filter((file) => !file.startsWith(".."));
  addArguments([
    ...(hasOption("--reporter") ? [] : ["--reporter=default"]),
    `--reporter=${moduleFor("VitestReporter")}`,
    ...inside.map((file) => `--exclude=${file.replace(/[()[\]{}*?!+@|]/g, "\\$&")}`),
    ...(only && !hasOption("--passWithNoTests") ? ["--passWithNoTests"] : []),
  ]);
}

exports.jestProcessor = (results) => {
  const rowsOf = ({ testFilePath, testResults, testExecError }) => [
    ...testResults.map(({ ancestorTitles, title, status }) => [
      testFilePath,
      [...ancestorTitles, title].join(" > "),
      status === "passed" || status === "failed" ? status : "skipped",
    ]),
    ...(testExecError ? [[testFilePath, "", "broken"]] : []),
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
    addArguments([`--filter=${moduleFor("jestFilter")}`, "--passWithNoTests"]);
  }
}

// `node --test` runs each file in a child, which serializes its events for the parent. Listening there
// leaves the user's reporters alone, and never sees the pass that the parent awards a file for exiting 0.
function attachToNodeTest() {
  if (!settings().wantsReports) return;
  const file = process.argv[1];
  const rows = [];
  const names = [];
  const listen = ({ type, data }) => {
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") return;
    const skipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);
    const name = [...names.slice(0, data.nesting), data.name].join(" > ");
    const blamed = (row) => row[2] === "failed" && row[1].startsWith(`${name} > `);
    if (data.details.type === "suite" && (type === "test:pass" || rows.some(blamed))) return;
    rows.push([file, name, skipped ? "skipped" : type === "test:pass" ? "passed" : "failed"]);
  };
  const { prototype } = require("v8").DefaultSerializer;
  const writeValue = prototype.writeValue;
  prototype.writeValue = function (value) {
    if (value && value.data && typeof value.type === "string") listen(value);
    return writeValue.call(this, value);
  };
  const broken = [file, "", "broken"];
  save([broken]); // stands if the process is killed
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

function watchProgram() {
  const name = process.execArgv.includes("--test") ? "node --test" : path.parse(process.argv[1] || "").name;
  if (Object.keys(GO_ON).includes(name) && GO_ON[name]()) noteEnd(`${name} going on`);
  noteEnd(name);
}

const isPartOfTheCheck = () => (process.env.NODE_OPTIONS || "").includes(settings().preload);
if (require("worker_threads").isMainThread && !process.env.PYTEST_CURRENT_TEST && isPartOfTheCheck()) {
  const attach = runner();
  if (attach) {
    // A runner that the tests themselves start is no part of this check.
    process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(settings().preload, "");
    delete process.env.PYTEST_ADDOPTS;
  }
  (attach || watchProgram)();
}
