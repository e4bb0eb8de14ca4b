// Loaded by probe.cjs into each of Playwright's processes: the test runner, its workers, and the driver of its Python package.
"use strict";
const Module = require("module");
const path = require("path");

const settings = { ...require("../settings.json"), ...require("./settings.json") };
const hasOption = (name) => process.argv.some((word) => word.split("=")[0] === name);

exports.settings = settings;
exports.loadedFiles = []; // the suite of each spec file that the runner has tried to load
exports.withoutProbe = () => (process.env.NODE_OPTIONS || "").replace(settings.preload, "");

// An error at loading does not always say which spec was being loaded.
function noteLoadedFiles() {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (!request.endsWith("/globals") || !loaded || !loaded.setCurrentlyLoadingFileSuite) return loaded;
    const noting = (suite) => {
      if (suite) exports.loadedFiles.push(suite);
      loaded.setCurrentlyLoadingFileSuite(suite);
    };
    return new Proxy(loaded, { get: (_, key) => (key === "setCurrentlyLoadingFileSuite" ? noting : loaded[key]) });
  };
}

function attachToRunner() {
  const options = ["--forbid-only"];
  if (settings.only) options.push("--pass-with-no-tests");
  if (settings.wantsReports) options.push("--reporter=list", `--output=${path.join(__dirname, `output-${process.pid}`)}`);
  process.argv.splice(3, 0, ...options.filter((option) => !hasOption(option.split("=")[0])));
  process.env.PW_TEST_REPORTER = path.join(__dirname, "reporter.cjs");
  process.env.PLAYWRIGHT_HTML_OPEN = process.env.PW_TEST_HTML_REPORT_OPEN = "never";
  delete process.env.PYTEST_ADDOPTS;
  noteLoadedFiles();
}

const { shortenTemporaryFolder, standIn } = require("./browser.cjs");
shortenTemporaryFolder();
if (settings.browser) standIn(settings.browser);
const wasStartedByATest = process.env.TEST_WORKER_INDEX || process.env.PYTEST_CURRENT_TEST;
if (process.argv[2] === "test" && !hasOption("--list") && !wasStartedByATest) attachToRunner();
