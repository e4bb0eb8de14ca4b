// Changes the project's configuration for one run, after Playwright Test has read it and before it starts anything.
"use strict";
const fs = require("fs");
const { createRequire } = require("module");
const { settings, withoutProbe } = require("./preload.cjs");

const OTHER_BROWSERS = ["firefox", "webkit"];
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const literally = (text) => text.replace(/[^\w/]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
const ignore = (project, pattern) => (project.testIgnore = [project.testIgnore, pattern].flat());

// The web servers, and what the workers are told, are only in the configuration behind the public one.
function innerOf(config) {
  const inner = Object.getOwnPropertySymbols(config).map((key) => config[key]);
  return inner.find((each) => each && each.plugins && each.configCLIOverrides);
}

// Set-up and tear-down run whole, whenever a project that needs them has a test to run.
function independentProjects({ projects }) {
  const needed = projects.flatMap((project) => [...project.dependencies, project.teardown]);
  return projects.filter((project) => !needed.includes(project.name));
}

// A file that is named on the command line would add to those that are named there already.
function narrow(config) {
  const others = new RegExp(`^(?!(${settings.only.map(literally).join("|")})$)`);
  independentProjects(config).forEach((project) => ignore(project, others));
}

function isInstalled(name) {
  const playwright = createRequire(fs.realpathSync(process.argv[1]))("playwright/test");
  return fs.existsSync(playwright[name].executablePath());
}

function lacksItsBrowser({ use }) {
  const name = use.browserName || use.defaultBrowserType;
  const hasItsOwn = use.connectOptions || process.env.PW_TEST_CONNECT_WS_ENDPOINT || (use.launchOptions || {}).executablePath;
  return OTHER_BROWSERS.includes(name) && !hasItsOwn && !isInstalled(name);
}

// In such a project every spec would fail, a new one too, whatever the work is.
function leaveOutMissingBrowsers(config, report) {
  const projects = independentProjects(config);
  const lacking = projects.filter(lacksItsBrowser);
  if (lacking.length === projects.length) return;
  lacking.forEach((project) => ignore(project, /^/));
  report.left_out = lacking.map((project) => project.name);
}

// A server that is up already is not this tree's.
function startAfresh(server, report) {
  const { _options: options, setup } = server;
  options.reuseExistingServer = false;
  options.env = { NODE_OPTIONS: withoutProbe(), ...options.env };
  server.setup = async (...words) => {
    const end = Date.now() + 1000 * settings.secondsForAPort;
    do {
      try {
        return await setup.apply(server, words);
      } catch (error) {
        report.server_failed = !error.message.includes("is already used");
        if (report.server_failed) throw error;
      }
      await pause(250);
    } while (Date.now() < end);
    report.taken_address = options.url;
    throw new Error(`Another program answers at ${options.url}`);
  };
}

// A spec that waits in vain must fail before the whole run's time is up, or it shows nothing.
function hurry(config, overrides) {
  const limit = Math.round((1000 * settings.seconds) / 2);
  if (config.projects.some((project) => !project.timeout || project.timeout > limit)) overrides.timeout = limit;
}

module.exports = (config, report) => {
  const inner = innerOf(config);
  if (!inner) throw new Error("ralph cannot make this version of Playwright Test start its own web server");
  const overrides = inner.configCLIOverrides;
  config.maxFailures = 0;
  if (settings.only) narrow(config);
  if (settings.testsOnly) hurry(config, overrides);
  leaveOutMissingBrowsers(config, report);
  const servers = inner.plugins.map((plugin) => plugin.factory).filter((each) => each.name === "playwright:webserver");
  servers.forEach((server) => startAfresh(server, report));
  overrides.use = { ...overrides.use };
  if (!settings.testsOnly && config.projects.every(({ use }) => !use.screenshot)) overrides.use.screenshot = "on";
  // A video needs an ffmpeg that comes only with Playwright's own browsers.
  if (config.projects.some(({ use }) => use.video) && !isInstalled("chromium")) overrides.use.video = "off";
};
