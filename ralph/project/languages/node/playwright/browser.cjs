// Where Playwright's own Chromium is not installed, lets it start the one that ralph has found. No setting does that
// for every project, global set-up and language, so it is told that its own is there, and then starts the other.
"use strict";
const childProcess = require("child_process");
const fs = require("fs");

const DOWNLOAD = /\/chromium[\w-]*-\d+\/chrom[^/]+\//;
const isMissing = (file) => typeof file === "string" && DOWNLOAD.test(file) && !fs.existsSync(file);
// Only the headless shell still has the old mode.
const forAnyChromium = (words) => words.map((word) => (word === "--headless=old" ? "--headless" : word));

exports.standIn = (browser) => {
  const { accessSync } = fs;
  const { spawn } = childProcess;
  fs.accessSync = (file, ...rest) => accessSync(isMissing(file) ? browser : file, ...rest);
  childProcess.spawn = function (file, ...rest) {
    if (!isMissing(file)) return spawn.call(this, file, ...rest);
    return spawn.call(this, browser, forAnyChromium(rest[0]), rest[1]);
  };
};
