// Preloaded into every Node process of a check. In a test runner it records each test's outcome, as a
// JSON list of [file, name, outcome]; anywhere else it does nothing. probe.py puts a copy beside
// settings.json in a temporary folder, since task runners pass NODE_OPTIONS on but not other variables.
"use strict";
const fs = require("fs");
const path = require("path");

const here = (name) => path.join(__dirname, name);
const report = here(`${Date.now()}-${process.pid}.report`);
const save = (rows) => fs.writeFileSync(report, JSON.stringify(rows));
const settings = () => JSON.parse(fs.readFileSync(here("settings.json"), "utf8"));
const hasOption = (name) => process.argv.some((word) => word.split("=")[0] === name);
const FIRST_ARGUMENT = 2;

function addArguments(words) {
  const end = process.argv.indexOf("--", FIRST_ARGUMENT);
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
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
  const { only, skip } = settings();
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
  if (!hasOption("--testResultsProcessor")) addArguments([`--testResultsProcessor=${moduleFor("jestProcessor")}`]);
  if (settings().only && !hasOption("--filter")) {
    addArguments([`--filter=${moduleFor("jestFilter")}`, "--passWithNoTests"]);
  }
}

// `node --test` runs each file in a child, which serializes its events for the parent. Listening there
// leaves the user's reporters alone, and never sees the pass that the parent awards a file for exiting 0.
function attachToNodeTest() {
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

function runner() {
  const program = process.argv[1] || "";
  if (process.env.NODE_TEST_CONTEXT) return attachToNodeTest;
  if (/\/(\.bin\/vitest|vitest\/vitest\.mjs)$/.test(program)) return attachToVitest;
  if (/\/(\.bin\/jest|jest(-cli)?\/bin\/jest(\.js)?|react-scripts\/scripts\/test\.js)$/.test(program)) return attachToJest;
}

const attach = require("worker_threads").isMainThread && !process.env.PYTEST_CURRENT_TEST && runner();
if (attach && (process.env.NODE_OPTIONS || "").includes(settings().preload)) {
  // A runner that the tests themselves start is no part of this check.
  process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(settings().preload, "");
  delete process.env.PYTEST_ADDOPTS;
  attach();
}
