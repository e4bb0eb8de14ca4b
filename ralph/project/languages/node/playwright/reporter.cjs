// A reporter for Playwright Test, which records a run for probe.py.
"use strict";
const fs = require("fs");
const path = require("path");
const configure = require("./configure.cjs");
const { loadedFiles, settings } = require("./preload.cjs");

const LONGEST_ERROR = 3000;
// The spec never met the app, so its failure says nothing of it.
const NEVER_GOT_THERE = /^(Error: )?(browserType\.launch\w*: |page\.goto: .*CONNECTION_REFUSED)/;

// Its message may be long, and the stack comes after it.
function textOf({ message, value, stack, location }) {
  const frames = (stack || "").split("\n").filter((line) => /^ +at /.test(line));
  if (location) frames.unshift(`    at ${location.file}:${location.line}:${location.column}`);
  return [(message || value || "").slice(0, LONGEST_ERROR / 2), ...frames].join("\n").slice(0, LONGEST_ERROR);
}

// When time runs out, only the second error says what the spec was waiting for.
function errorOf({ status, errors }) {
  const error = status === "timedOut" ? errors[1] || errors[0] : errors[0];
  return error ? textOf(error) : "Expected to fail, but passed.";
}

// Undefined if the run shows nothing about the test.
function outcomeOf(test, config) {
  const last = test.results[test.results.length - 1];
  if (!last || last.status === "interrupted") return undefined;
  const outcome = test.outcome();
  if (outcome === "skipped") return test.expectedStatus === "skipped" ? "skipped" : undefined;
  if (outcome === "flaky" && !config.failOnFlakyTests) return "passed";
  if (outcome === "expected") return test.expectedStatus === "passed" ? "passed" : "skipped";
  return NEVER_GOT_THERE.test(errorOf(last)) ? undefined : "failed";
}

function rowOf(test, config) {
  const [, project, , ...titles] = test.titlePath();
  let file = test.parent;
  while (file.parent.parent.parent) file = file.parent;
  const outcome = outcomeOf(test, config);
  const failure = test.results.filter((result) => result.errors.length).pop();
  return {
    file: file.location.file,
    name: titles.filter(Boolean).join(" > ") + (project ? `[${project}]` : ""),
    outcome,
    error: outcome === "failed" ? errorOf(failure || test.results[0]) : "",
    is_flaky: outcome === "passed" && test.outcome() === "flaky",
    attachments: attachmentsOf(test),
  };
}

// The pictures of its last try, and the last trace.
function attachmentsOf({ results }) {
  const pictures = results.slice(-1).flatMap((result) => result.attachments.filter((each) => each.contentType === "image/png"));
  const traces = results.flatMap((result) => result.attachments.filter((each) => each.name === "trace"));
  return [...pictures, ...traces.slice(-1)].map(pathOf);
}

let written = 0;
function pathOf(attachment) {
  if (attachment.path) return attachment.path;
  const file = path.join(__dirname, `${process.pid}-${written++}.png`);
  fs.writeFileSync(file, attachment.body || "");
  return file;
}

// An error that names no spec file is that of the next one in which no test was found.
function brokenFiles(errors) {
  const fileIn = (error) => loadedFiles.find(({ location }) => textOf(error).includes(location.file));
  const named = errors.map(fileIn);
  const empty = loadedFiles.filter((suite) => !suite.allTests().length && !named.includes(suite));
  return errors.flatMap((error, index) => {
    const suite = named[index] || empty.shift();
    return suite ? [{ file: suite.location.file, name: "", outcome: "broken", error: textOf(error) }] : [];
  });
}

module.exports = class {
  constructor() {
    this.file = path.join(__dirname, `${Date.now()}-${process.pid}.run`);
    this.report = { tests: [] };
    this.errors = [];
    this.rows = new Map();
  }

  version() {
    return "v2"; // only such a reporter sees the configuration in time
  }

  printsToStdio() {
    return false;
  }

  onConfigure(config) {
    this.config = config;
    const mayBeASpec = (file) => config.projects.some(({ testDir }) => file.startsWith(testDir + path.sep));
    if (settings.only && !settings.only.some(mayBeASpec)) {
      this.save({ status: "passed" });
      process.exit(0); // before it starts a server for nothing
    }
    configure(config, this.report);
  }

  onBegin(suite) {
    this.tests = suite.allTests();
  }

  onError(error) {
    if (!/^(Error: )?No tests found/.test(error.message)) this.errors.push(error);
  }

  // A failure stands if the run is killed.
  onTestEnd(test, result) {
    this.rows.set(test, rowOf(test, this.config));
    if (result.status !== test.expectedStatus) this.save({ tests: [...this.rows.values()] });
  }

  onEnd({ status }) {
    const ran = (this.tests || []).map((test) => this.rows.get(test) || rowOf(test, this.config));
    const tests = this.rows.size ? ran : [...brokenFiles(this.errors), ...ran];
    this.save({ tests, status, has_errors: this.errors.length > 0 });
  }

  save(facts) {
    fs.writeFileSync(this.file, JSON.stringify({ ...this.report, ...facts }));
  }

  // Older versions call these without asking whether they exist.
  onTestBegin() {}
  onStepBegin() {}
  onStepEnd() {}
  onStdOut() {}
  onStdErr() {}
  onExit() {}
};
