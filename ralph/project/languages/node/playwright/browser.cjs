// Lets Playwright start a Chromium where it otherwise could not. No setting does that for every project, global set-up
// and language.
"use strict";
const childProcess = require("child_process");
const fs = require("fs");

const DOWNLOAD = /\/chromium[\w-]*-\d+\/chrom[^/]+\//;
const isMissing = (file) => typeof file === "string" && DOWNLOAD.test(file) && !fs.existsSync(file);
// Only the headless shell still has the old mode.
const forAnyChromium = (words) => words.map((word) => (word === "--headless=old" ? "--headless" : word));

// Where its own is not installed, it is told that it is, and then starts the one that ralph has found.
exports.standIn = (browser) => {
  const { accessSync } = fs;
  const { spawn } = childProcess;
  fs.accessSync = (file, ...rest) => accessSync(isMissing(file) ? browser : file, ...rest);
  childProcess.spawn = function (file, ...rest) {
    if (!isMissing(file)) return spawn.call(this, file, ...rest);
    return spawn.call(this, browser, forAnyChromium(rest[0]), rest[1]);
  };
};

// Chromium keeps a socket in $TMPDIR, and dies if that makes the socket's path too long. The specs keep their $TMPDIR.
const LONGEST_TMPDIR = 60;

exports.shortenTemporaryFolder = () => {
  const { spawn } = childProcess;
  childProcess.spawn = function (file, ...rest) {
    const [words, options = {}] = rest;
    const isChromium = Array.isArray(words) && words.some((word) => /^--remote-debugging-p/.test(word));
    const env = isChromium ? options.env || process.env : {};
    if (Buffer.byteLength(env.TMPDIR || "") <= LONGEST_TMPDIR) return spawn.call(this, file, ...rest);
    return spawn.call(this, file, words, { ...options, env: { ...env, TMPDIR: "/tmp" } });
  };
};
