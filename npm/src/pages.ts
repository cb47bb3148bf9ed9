// Tells the server which test runs, and saves the inspector's view of it.

import { createHash } from "node:crypto";
import { join, relative, resolve } from "node:path";
import type { Workspace } from "./workspace.js";

const NAME_CHARS = 150;

/** What Vitest or node:test hands to a hook. */
interface HookContext {
  task?: { fullTestName?: string; name: string; file?: { filepath: string } };
  fullName?: string;
  name?: string;
}

interface JestGlobals {
  expect?: { getState?(): { currentTestName?: string; testPath?: string } };
}

export class TestPages {
  private readonly name: string;
  private readonly folder: string | undefined;

  /** With no folder, nothing is saved. */
  constructor(context: HookContext | undefined, folder: string | undefined) {
    const jest = context ? undefined : (globalThis as JestGlobals).expect?.getState?.();
    const file = context?.task?.file?.filepath ?? jest?.testPath ?? process.argv[1] ?? "";
    const names = [context?.task?.fullTestName, context?.task?.name, context?.fullName, context?.name, jest?.currentTestName];
    this.name = `${relative("", file)} > ${names.find(Boolean) ?? "a test"}`;
    this.folder = folder ? resolve(folder) : undefined;
  }

  /** It lasts until the next reset. */
  async announce(workspace: Workspace): Promise<void> {
    // Through a buffer, since a runner can cut a name within a character.
    await workspace.control("PUT", "test", { name: Buffer.from(this.name).toString(), saves_html: Boolean(this.folder) });
  }

  /** A case has a file of its own. */
  async save(workspace: Workspace, caseName = ""): Promise<void> {
    if (!this.folder) return;
    const test = await workspace.control<{ has_made_requests: boolean }>("GET", "test");
    if (!test.has_made_requests && !caseName) return;
    const name = this.name.endsWith(caseName) ? this.name : `${this.name} ${caseName}`;
    const readable = name.replace(/\W+/g, "-").slice(-NAME_CHARS).replace(/^-|-$/g, "");
    // Names that differ only in what was replaced still get a file each.
    const path = join(this.folder, `${readable}-${createHash("sha256").update(name).digest("hex").slice(0, 8)}.html`);
    await workspace.saveHtml(path);
  }
}
