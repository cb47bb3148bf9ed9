import { spawn } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readFileSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { binaryPath } from "./binary.js";
import type { Workspace } from "./workspace.js";

/** What ties a test file to a server. All its tests have one key, so that a client may outlive a test. */
export interface Link {
  baseURL: string;
  apiKey: string;
  /** That of the running test. Hooks that are registered twice, as in a set-up file and a test file, share it. */
  current?: { workspace: Workspace; save(): Promise<unknown> };
}

export interface Source {
  /** Fixture folders for the server. */
  fixtures?: string[];
  /** A server that is already running. By default, `AGENTS_MOCK_URL`. */
  url?: string;
}

interface FileState {
  /** By URL, or by the fixtures that the server was started with. */
  links: Map<string, Link>;
  /** The link that clients built at import have. */
  fromSetUp?: Link;
}

const STATE = Symbol.for("agents-mock");
const globals = globalThis as { [STATE]?: FileState };
/** Jest runs one file after another in a process. Each has its own globals, and only Node's modules are shared. */
const processWide = spawn as { [STATE]?: ChildProcess[] };
const POLL_MS = 2;
const START_TIMEOUT_MS = 30_000;

/** On the globals, which last as long as the application's modules, also when a test resets those. */
export function fileState(): FileState {
  if (globals[STATE]) return globals[STATE];
  for (const serverOfLastFile of processWide[STATE] ?? []) serverOfLastFile.kill();
  processWide[STATE] = [];
  globals[STATE] = { links: new Map() };
  return globals[STATE];
}

export function linkTo({ fixtures = [], url = process.env.AGENTS_MOCK_URL }: Source): Link {
  const state = fileState();
  const flags = fixtures.map((folder) => `--fixtures=${resolve(folder)}`);
  const name = url || flags.join("\n");
  const link = state.links.get(name) ?? { baseURL: url || startServer(flags), apiKey: `mock-${randomUUID()}` };
  state.links.set(name, link);
  return link;
}

/** Blocks until it listens, because an import cannot wait. It ends with this process, and does not keep that alive. */
function startServer(flags: string[]): string {
  const outputPath = join(tmpdir(), `agents-mock-${randomUUID()}.log`);
  const output = openSync(outputPath, "wx");
  try {
    const command = ["serve", "--port", "0", "--quiet", "--stop-with-stdin", "--check-other-keys", ...flags];
    const server = spawn(binaryPath(), command, { stdio: ["pipe", output, output] });
    server.on("error", () => {});
    if (server.pid === undefined) throw new Error(`agents-mock could not be run: ${binaryPath()}`);
    server.unref();
    (server.stdin as Socket).unref();
    processWide[STATE]?.push(server);
    return waitForURL(() => readFileSync(outputPath, "utf8"));
  } finally {
    closeSync(output);
    rmSync(outputPath, { force: true });
  }
}

function waitForURL(readOutput: () => string): string {
  for (let waited = 0; waited < START_TIMEOUT_MS && !readOutput().includes("\n"); waited += POLL_MS) block(POLL_MS);
  const url = /^listening on (\S+)/.exec(readOutput())?.[1];
  if (url) return url;
  // For the rest of its error.
  block(100);
  throw new Error(`agents-mock did not start:\n${readOutput()}`);
}

function block(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}
