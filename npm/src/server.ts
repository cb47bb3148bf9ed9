import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { binaryPath } from "./binary.js";
import { Workspace } from "./workspace.js";

/** A server process on a free port. It ends when this process does, if not before. */
export class Server {
  private constructor(
    readonly baseURL: string,
    /** What the server has logged so far. */
    readonly log: () => string,
    readonly stop: () => Promise<void>,
  ) {}

  /** `flags` are those of `agents-mock serve`. */
  static async start(...flags: string[]): Promise<Server> {
    const child = spawn(binaryPath(), ["serve", "--port", "0", "--stop-with-stdin", ...flags]);
    let log = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => (log += text));
    const closed = new Promise<void>((resolve) => child.on("close", () => resolve()));
    const ready = await new Promise<string>((resolve, reject) => {
      createInterface(child.stdout).once("line", resolve);
      child.on("error", reject);
      void closed.then(() => reject(new Error(`agents-mock did not start:\n${log}`)));
    });
    const stop = (): Promise<void> => {
      child.kill();
      return closed;
    };
    return new Server(ready.replace("listening on ", ""), () => log, stop);
  }

  /** Undefined with `--quiet`. */
  get inspectorURL(): string | undefined {
    return / inspector: (\S+)/.exec(this.log())?.[1];
  }

  /** A new, empty workspace, or one with a copy of the fixtures. */
  workspace(): Workspace {
    return new Workspace(this.baseURL);
  }
}
