import { Server } from "./server.js";
import { Workspace } from "./workspace.js";

export { Server, Workspace };
export type { Document, Finding, Report, Settings } from "./workspace.js";

type Hook = (callback: () => Promise<void>) => unknown;

/** The hooks of Vitest or Jest, or those of node:test. */
export type Hooks = { beforeEach: Hook; afterEach: Hook } & ({ afterAll: Hook } | { after: Hook });

export interface Options {
  /** Fixture folders for the server. */
  fixtures?: string[];
  /** A server that is already running. By default, `AGENTS_MOCK_URL`. */
  url?: string;
}

/**
 * Gives each test a workspace of its own, with the SDKs' variables set. An error finding fails the test.
 * Returns a function that gives the current test's workspace.
 */
export function useAgentsMock(hooks: Hooks, { fixtures = [], url = process.env.AGENTS_MOCK_URL }: Options = {}): () => Workspace {
  let server: Server | undefined;
  let current: Workspace | undefined;
  let saved: Variables = {};

  hooks.beforeEach(async () => {
    current = new Workspace(url || (server ??= await Server.start(...fixtures.map((folder) => `--fixtures=${folder}`))).baseURL);
    saved = swapVariables({ ...current.env, ANTHROPIC_AUTH_TOKEN: undefined });
  });
  hooks.afterEach(async () => {
    const finished = current;
    current = undefined;
    swapVariables(saved);
    await finished?.check().finally(() => finished.reset());
  });
  ("afterAll" in hooks ? hooks.afterAll : hooks.after)(async () => server?.stop());

  return () => {
    if (!current) throw new Error("the agents-mock workspace exists only while a test runs");
    return current;
  };
}

type Variables = Record<string, string | undefined>;

function swapVariables(values: Variables): Variables {
  const previous: Variables = {};
  for (const [name, value] of Object.entries(values)) {
    previous[name] = process.env[name];
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  return previous;
}
