#!/usr/bin/env node
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { binaryPath } from "./binary.js";

const child = spawn(binaryPath(), process.argv.slice(2), { stdio: "inherit" });
// It ends the child if this process is killed, and so cannot pass that on.
const reaper = spawn(binaryPath(), ["reaper"], { stdio: ["pipe", "ignore", "ignore"], detached: true, windowsHide: true });
reaper.stdin.on("error", () => {}).write(`watch ${child.pid}\n`);
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
child.on("exit", (code, signal) => {
  reaper.kill("SIGKILL");
  process.exit(signal ? 128 + constants.signals[signal] : code);
});
