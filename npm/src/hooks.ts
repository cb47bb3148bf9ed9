import { fileState, linkTo } from "./link.js";
import type { Link, Source } from "./link.js";
import { TestPages } from "./pages.js";
import { swapVariables } from "./variables.js";
import type { Variables } from "./variables.js";
import { Workspace } from "./workspace.js";

type Hook = (callback: () => Promise<void>) => unknown;

/** The hooks of Vitest or Jest, or those of node:test. */
export type Hooks = { beforeEach: Hook; afterEach: Hook } & (
  | { beforeAll?: Hook; afterAll: Hook }
  | { before?: Hook; after: Hook }
);

export interface Options extends Source {
  /** Warnings fail a test too. By default, `AGENTS_MOCK_STRICT`. */
  strict?: boolean;
  /** A folder, which gets the inspector's view of each test that uses the API. By default, `AGENTS_MOCK_HTML`. */
  html?: string;
}

/** Points the SDKs at the mock at once, for an application that builds its client at import. */
export function setUpAgentsMock(source: Source = {}): void {
  // If the server does not start, no real key may be left for a runner that goes on.
  swapVariables({ ANTHROPIC_API_KEY: undefined, ANTHROPIC_AUTH_TOKEN: undefined });
  const link = linkTo(source);
  fileState().fromSetUp = link;
  pointSDKsAt(link);
}

/**
 * Gives each test a fresh workspace, with the SDKs' variables set. An error finding fails the test.
 * Returns a function that gives the current test's workspace.
 */
export function useAgentsMock(hooks: Hooks, options: Options = {}): () => Workspace {
  const { strict = process.env.AGENTS_MOCK_STRICT ?? false, html = process.env.AGENTS_MOCK_HTML, ...source } = options;
  const [beforeAll, afterAll] = "afterAll" in hooks ? [hooks.beforeAll, hooks.afterAll] : [hooks.before, hooks.after];
  // Taken now, so that a test that spies on the console does not see it.
  const warn = console.warn.bind(console);
  let link: Link | undefined;
  let lastWorkspace: Workspace | undefined;
  let savedForSuite: Variables = {};
  let savedForTest: Variables = {};

  beforeAll?.(async () => {
    savedForSuite = pointSDKsAt(chooseLink(source));
  });
  hooks.beforeEach(async function () {
    // biome-ignore lint/complexity/noArguments: Jest would take a parameter for `done`, and Vitest for its fixtures
    const pages = new TestPages(arguments[0], html);
    link = chooseLink(source);
    savedForTest = pointSDKsAt(link);
    const workspace = link.current?.workspace ?? (await beginTest(link, pages, warn));
    if (strict === true || !workspace.strict) workspace.strict = strict;
    lastWorkspace = workspace;
  });
  hooks.afterEach(async () => {
    swapVariables(savedForTest);
    if (link) await endTest(link);
  });
  afterAll(async () => {
    swapVariables(savedForSuite);
    // Some runners call the file's own afterEach after ours. The next test's check covers that, but the last has none.
    // A server that the file has named may have been stopped by now.
    if (!source.url && !link?.current) await lastWorkspace?.check().finally(() => lastWorkspace?.reset());
  });

  return () => {
    if (!link?.current) throw new Error("the agents-mock workspace exists only while a test runs");
    return link.current.workspace;
  };
}

async function beginTest(link: Link, pages: TestPages, warn: (text: string) => void): Promise<Workspace> {
  // A page that cannot be saved must not take the place of the test's own result.
  const save = (caseName?: string): Promise<unknown> =>
    pages.save(workspace, caseName).catch((error: Error) => warn(`agents-mock could not save its page: ${error.message}`));
  const endCase = async (name: string): Promise<void> => {
    await save(name);
    await workspace.reset();
    await pages.announce(workspace);
  };
  const workspace = new Workspace(link.baseURL, link.apiKey, { needsRequests: true, warn, endCase });
  // What was made outside any test, such as the agent of a beforeAll, is there for each one.
  await workspace.control("POST", "checkpoint");
  await pages.announce(workspace);
  link.current = { workspace, save };
  return workspace;
}

async function endTest(link: Link): Promise<void> {
  if (!link.current) return;
  const { workspace, save } = link.current;
  link.current = undefined;
  await save();
  await workspace.check().finally(() => workspace.reset());
}

function chooseLink(source: Source): Link {
  const { fromSetUp } = fileState();
  if (fromSetUp && !source.fixtures?.length && !source.url) return fromSetUp;
  const link = linkTo(source);
  if (fromSetUp && link !== fromSetUp) {
    throw new Error(
      "The set-up entry has pointed the application at a server with other options. Give fixtures and url to " +
        "setUpAgentsMock in a set-up file of your own, in place of agents-mock/setup, and not to useAgentsMock.",
    );
  }
  return link;
}

function pointSDKsAt({ baseURL, apiKey }: Link): Variables {
  return swapVariables({ ...new Workspace(baseURL, apiKey).env, ANTHROPIC_AUTH_TOKEN: undefined });
}
