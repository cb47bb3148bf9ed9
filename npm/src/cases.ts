// Runs a client under a case in this process. The server plans and judges; this only starts and stops the client.

import { spawnSync } from "node:child_process";
import { inspect } from "node:util";
import { binaryPath } from "./binary.js";
import { swapVariables } from "./variables.js";
import type { Variables } from "./variables.js";

const ERROR_CHARS = 4000;

/** What a client needs to know of its case. The variables that a command would get are set too. */
export interface Case {
  name: string;
  about: string;
  agentId: string;
  environmentId: string;
  environmentKey: string | null;
  turns: number;
  interrupt: boolean;
  stallSeconds: number;
  /** Aborted when the run is over, so that a client that hangs can stop. */
  signal: AbortSignal;
}

export type Client = (theCase: Case) => unknown;

export interface ListedCase {
  name: string;
  about: string;
  group: string | null;
  /** It was not named. So if it does not fit the client's agent, it is not tested, and does not fail. */
  optional?: boolean;
  /** The name of a built-in case, or the whole of another. */
  case: string | object;
}

export interface CaseSelection {
  /** Built-in cases, files or folders. With none, the default cases. */
  cases?: string[];
  groups?: string[];
}

export interface RunOptions {
  /** The agent that the client is handed: one of the fixtures, or `unattended`, which never asks. */
  agent?: string;
  /** For each run. By default, 15,000. */
  timeoutMs?: number;
}

export interface SearchOptions extends RunOptions {
  cases?: string[];
  runs?: number;
  seed?: number;
  /** How many calls of the client may go side by side. By default, 32. */
  jobs?: number;
  /** Where each failure is saved as a case file. By default, `agents-mock-failures`. */
  out?: string;
}

export interface ExploreOptions extends SearchOptions {
  depth?: number;
  skip?: (string | number)[];
}

export interface ApprovalsOptions extends SearchOptions {
  /** A call that is not answered in this time counts as held. By default, 2000. */
  holdMs?: number;
}

export interface Result {
  /** It did not fail. */
  ok: boolean;
  result: "passed" | "failed" | "not_tested";
  /** Of its runs. */
  totals: { passed: number; failed: number; not_tested: number };
  text: string;
  has_notes: boolean;
  runs: number;
  failures: { file_name: string; yaml: string }[];
}

interface Run {
  number: number;
  env: Variables;
  case: Pick<Case, "name" | "about" | "turns" | "interrupt"> & {
    agent_id: string;
    environment_id: string;
    environment_key: string | null;
    stall_seconds: number;
  };
}

export type Step = { run: Run; result: null } | { run: null; result: Result };
type Control = <T>(method: string, path: string, body?: object) => Promise<T>;
type Ending = { exit: "returned" | "raised" | "failed_assertion"; error?: string };

/** As `agents-mock contract` would select them. It blocks, so that each can become a test. */
export function agentsMockCases({ cases = [], groups = [] }: CaseSelection = {}): ListedCase[] {
  const flags = [...cases.map((name) => `--case=${name}`), ...groups.map((group) => `--with=${group}`)];
  const listing = spawnSync(binaryPath(), ["contract", "--list", "--json", ...flags], { encoding: "utf8", maxBuffer: Infinity });
  if (listing.status !== 0) throw listing.error ?? new Error(listing.stderr.trim());
  return JSON.parse(listing.stdout) as ListedCase[];
}

/** Calls the client for the one run of a case. */
export async function runCaseToTheEnd(control: Control, { run }: Step, client: Client): Promise<Result> {
  const saved = swapVariables(run!.env);
  try {
    return (await runOnce(control, run!, client)).result!;
  } finally {
    swapVariables(saved);
  }
}

/** Calls the client for each run that the server begins. The variables are those of the newest run. */
export async function searchToTheEnd(control: Control, first: Step, client: Client): Promise<Result> {
  let step = first;
  const saved = swapVariables(step.run?.env ?? {});
  let fail: (error: unknown) => void = () => {};
  const failure = new Promise<never>((_, reject) => (fail = reject));
  try {
    while (step.run) {
      swapVariables(step.run.env);
      runOnce(control, step.run, client).catch(fail);
      step = await Promise.race([control<Step>("POST", "case/next"), failure]);
    }
    return step.result;
  } finally {
    swapVariables(saved);
  }
}

async function runOnce(control: Control, run: Run, client: Client): Promise<Step> {
  const { agent_id, environment_id, environment_key, stall_seconds, ...sameNames } = run.case;
  const over = new AbortController();
  const theCase: Case = {
    ...sameNames,
    agentId: agent_id,
    environmentId: environment_id,
    environmentKey: environment_key,
    stallSeconds: stall_seconds,
    signal: over.signal,
  };
  try {
    // This answers first only if the time is up. Then the run has been judged, and the ending does not count.
    const outOfTime = control("GET", `case/watch?run=${run.number}`).then((): Ending => ({ exit: "raised" }));
    const ending = await Promise.race([endingOf(client, theCase), outOfTime]);
    return await control<Step>("POST", "case/finish", { run: run.number, ...ending });
  } finally {
    over.abort();
  }
}

async function endingOf(client: Client, theCase: Case): Promise<Ending> {
  try {
    await client(theCase);
    return { exit: "returned" };
  } catch (error) {
    // Jest's have no name of their own.
    const isAssertion = Object(error).name === "AssertionError" || "matcherResult" in Object(error);
    // A failure shows the last lines, so the message goes after the stack.
    const text = `${inspect(error).slice(0, ERROR_CHARS)}\n${String(Object(error).message ?? "").slice(0, ERROR_CHARS)}`;
    return { exit: isAssertion ? "failed_assertion" : "raised", error: Buffer.from(text).toString() };
  }
}
