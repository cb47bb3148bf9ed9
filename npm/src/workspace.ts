import { randomUUID } from "node:crypto";

/** One item, a list of them, or YAML text. */
export type Document = object | string;

export interface Finding {
  rule: string;
  severity: "error" | "warning";
  session_id: string | null;
  event_id: string | null;
  message: string;
  fix: string;
}

export interface Report {
  ok: boolean;
  findings: Finding[];
}

export type Settings = Record<string, number | boolean | null>;
type Rows = { data: Record<string, unknown>[] };

/** Everything that belongs to one API key. By default the key is new. */
export class Workspace {
  private readonly allowed: string[] = [];

  constructor(
    readonly baseURL: string,
    readonly apiKey: string = `mock-${randomUUID()}`,
  ) {}

  /** The variables that point an official SDK at this workspace. */
  get env(): Record<string, string> {
    return { ANTHROPIC_BASE_URL: this.baseURL, ANTHROPIC_API_KEY: this.apiKey };
  }

  async scenario(scenario: Document): Promise<void> {
    await this.control("POST", "scenarios", scenario);
  }

  async fault(fault: Document): Promise<void> {
    await this.control("POST", "faults", fault);
  }

  /** Changes the given settings, and returns all. */
  settings(changes: Settings = {}): Promise<Settings> {
    return this.control("PATCH", "settings", changes);
  }

  async evaluator(evaluator: { rules?: object[]; url?: string }): Promise<void> {
    await this.control("PUT", "evaluator", evaluator);
  }

  /** The time on this workspace's clock. */
  async now(): Promise<Date> {
    return new Date((await this.control<{ now: string }>("GET", "clock")).now);
  }

  /** Moves the clock on. Resolves to the new time, once all that fell due is done. */
  async advanceClock(ms: number): Promise<Date> {
    return new Date((await this.control<{ now: string }>("POST", "clock", { advance_ms: ms })).now);
  }

  async release(sessionId: string): Promise<void> {
    await this.control("POST", `sessions/${sessionId}/release`);
  }

  async emit(sessionId: string, event: object): Promise<void> {
    await this.control("POST", `sessions/${sessionId}/emit`, event);
  }

  async decisions(sessionId: string): Promise<Rows["data"]> {
    return (await this.control<Rows>("GET", `sessions/${sessionId}/decisions`)).data;
  }

  async requests(): Promise<Rows["data"]> {
    return (await this.control<Rows>("GET", "requests")).data;
  }

  /** Adds an endpoint, and returns its signing secret. */
  async webhook(url: string, events?: string[]): Promise<string> {
    return (await this.control<{ secret: string }>("POST", "webhooks", { url, events })).secret;
  }

  async environmentKey(environmentId: string): Promise<string> {
    return (await this.control<{ key: string }>("POST", `environments/${environmentId}/key`)).key;
  }

  /** Waives rules in this workspace's reports. */
  allow(...rules: string[]): void {
    this.allowed.push(...rules);
  }

  report(): Promise<Report> {
    return this.control("GET", `report?${this.waivers()}`);
  }

  /** Throws, with the report as the message, if there is an error finding. */
  async check(): Promise<void> {
    if (!(await this.report()).ok) throw new Error(await this.send("GET", `report?format=text&${this.waivers()}`));
  }

  async reset(): Promise<void> {
    await this.control("POST", "reset");
  }

  /** Calls any JSON route below /_mock/. */
  async control<T = unknown>(method: string, path: string, body?: Document): Promise<T> {
    return JSON.parse(await this.send(method, path, body)) as T;
  }

  private waivers(): URLSearchParams {
    return new URLSearchParams({ allow: this.allowed.join(",") });
  }

  private async send(method: string, path: string, body?: Document): Promise<string> {
    const isYaml = typeof body === "string";
    const response = await fetch(`${this.baseURL.replace(/\/$/, "")}/_mock/${path}`, {
      method,
      headers: { "x-api-key": this.apiKey, "content-type": isYaml ? "application/yaml" : "application/json" },
      body: isYaml ? body : JSON.stringify(body),
    });
    const text = await response.text();
    if (response.ok) return text;
    const hint = response.headers.get("x-mock-hint");
    throw new Error((JSON.parse(text) as { error: { message: string } }).error.message + (hint ? ` (${hint})` : ""));
  }
}
