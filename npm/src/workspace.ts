import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { agentsMockCases, runCaseToTheEnd, searchToTheEnd } from "./cases.js";
import type { ApprovalsOptions, Client, ExploreOptions, ListedCase, Result, RunOptions, SearchOptions, Step } from "./cases.js";
import { effect, effectUrl } from "./effects.js";

/** One item, a list of them, or YAML text. */
export type Document = object | string;

export interface Finding {
  rule: string;
  kind: "mistake" | "omission" | "not_checked" | "advice";
  severity: "error" | "warning";
  session_id: string | null;
  event_id: string | null;
  message: string;
  fix: string;
  /** The mock's guess about the service, if the finding rests on one. */
  guess?: string;
}

export interface Report {
  ok: boolean;
  findings: Finding[];
}

export type Settings = Record<string, number | boolean | null>;
type Rows<Row = Record<string, unknown>> = { data: Row[] };

/** A call can take a confirmation and then a result. */
export interface Answer {
  confirmation: "allow" | "deny" | null;
  deny_message: string | null;
  confirmed_by: "client" | "worker" | "inspector" | null;
  result: string | null;
  is_error: boolean | null;
  result_by: "client" | "worker" | "inspector" | null;
}

export interface Decision extends Record<string, unknown> {
  event_id: string;
  tool: string;
  answer: Answer | null;
}

/** A session at a pause or an ending. */
export interface Stop {
  session_id: string;
  at: string;
  session: Record<string, unknown> | null;
  stop_reason: { type: string } | null;
  calls: Decision[];
}

export interface WaitOptions {
  /** By default, any session. */
  sessionId?: string;
  /** Only one that comes later than this counts. */
  after?: Stop;
  /** By default 4000, which ends before the timeouts of Jest and Vitest do. */
  timeoutMs?: number;
}

interface WorkspaceOptions {
  /** Its reports can have the error `no_requests`. */
  needsRequests?: boolean;
  /** Shows warnings. By default, `console.warn`. */
  warn?: (text: string) => void;
  /** Takes the place of the reset that ends `runCase`. */
  endCase?: (name: string) => Promise<void>;
}

/** Everything that belongs to one API key. By default the key is new. */
export class Workspace {
  /** Warnings fail its reports too. */
  strict: boolean | string = false;
  private readonly allowed: string[] = [];
  private readonly shown = new Set<string>();

  constructor(
    readonly baseURL: string,
    readonly apiKey: string = `mock-${randomUUID()}`,
    private readonly options: WorkspaceOptions = {},
  ) {}

  /** The variables that point an official SDK at this workspace, and a tool at the URL for its effects. */
  get env(): Record<string, string> {
    const { baseURL, apiKey } = this;
    return { ANTHROPIC_BASE_URL: baseURL, ANTHROPIC_API_KEY: apiKey, AGENTS_MOCK_EFFECT_URL: effectUrl(baseURL, apiKey) };
  }

  async scenario(scenario: Document): Promise<void> {
    await this.control("POST", "scenarios", scenario);
  }

  /** From now on, a prompt that matches no scenario gets a turn that uses the agent's own tools. */
  async improvise(): Promise<void> {
    await this.settings({ improvise: true });
  }

  /** Saves the turns that were improvised so far as a file of scenarios. */
  async saveImprovised(path: string): Promise<void> {
    const { data, yaml } = await this.control<Rows & { yaml: string }>("GET", "scenarios/improvised");
    if (data.length === 0) throw new Error("no turn has been improvised; call improvise() before the prompt is sent");
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, yaml);
  }

  /** Warns if it names no known route or event type. */
  async fault(fault: Document): Promise<void> {
    for (const { warning } of (await this.control<Rows<{ warning?: string }>>("POST", "faults", fault)).data) {
      if (warning) this.warnOnce(`agents-mock: a fault may never fire: ${warning}`);
    }
  }

  /** Sets the reply of a route that is not emulated, or of /v1/messages. */
  async stub(stub: Document): Promise<void> {
    await this.control("POST", "stubs", stub);
  }

  /** Scripts the next dream that has no script. */
  async dream(script: Document): Promise<void> {
    await this.control("POST", "dreams", script);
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

  /** A timeout rejects, and says what the sessions are doing. */
  waitFor(kind: "pause" | "ending", { sessionId, after, timeoutMs = 4000 }: WaitOptions = {}): Promise<Stop> {
    const query = new URLSearchParams({ for: kind, timeout_ms: String(timeoutMs) });
    if (sessionId !== undefined) query.set("session", sessionId);
    if (after) query.set("after", after.at);
    return this.control("GET", `wait?${query}`);
  }

  /**
   * Calls the client under one case, and throws if it fails as a command would. The workspace is reset afterwards.
   * A case that is not tested calls `skip`, which can be that of the test's context. With none, it is shown as a warning.
   */
  async runCase(listed: ListedCase | string, client: Client, options: RunOptions & { skip?: (reason: string) => unknown } = {}): Promise<void> {
    const { name, case: theCase, optional } = typeof listed === "string" ? { name: listed, case: listed, optional: false } : listed;
    const body = { case: theCase, optional, agent: options.agent, ...this.runOptions(options.timeoutMs) };
    const { endCase = () => this.reset() } = this.options;
    const result = await this.runFrom("case", body, client, runCaseToTheEnd).finally(() => endCase(name));
    if (result.result === "not_tested" && options.skip) options.skip(result.text);
    else this.conclude(result);
  }

  /** Calls the client again with each fault at each point, as `agents-mock explore` runs a command. A failure throws. */
  explore(client: Client, { skip = [], depth, ...options }: ExploreOptions = {}): Promise<Result> {
    return this.search("explore", client, options, { depth, skip: skip.map(String) });
  }

  /** Looks for a call that the client should refuse and lets through, as `agents-mock approvals` does. A failure throws. */
  approvals(client: Client, { holdMs, ...options }: ApprovalsOptions = {}): Promise<Result> {
    return this.search("approvals", client, options, { hold_ms: holdMs });
  }

  /** Reports that the tool of this call has run. */
  effect(callId: string): Promise<void> {
    return effect(callId, effectUrl(this.baseURL, this.apiKey));
  }

  async decisions(sessionId: string): Promise<Decision[]> {
    return (await this.control<Rows<Decision>>("GET", `sessions/${sessionId}/decisions`)).data;
  }

  async requests(): Promise<Rows["data"]> {
    return (await this.control<Rows>("GET", "requests")).data;
  }

  /** Adds an endpoint, and returns its signing secret. */
  async webhook(url: string, events?: string[], secret?: string): Promise<string> {
    return (await this.control<{ secret: string }>("POST", "webhooks", { url, events, secret })).secret;
  }

  /** Sends a webhook of any type about this id. `data` has more fields, such as vault_id. */
  async sendWebhook(type: string, id: string, data: Record<string, string> = {}): Promise<void> {
    await this.control("POST", "webhooks/send", { type, id, data });
  }

  async environmentKey(environmentId: string): Promise<string> {
    return (await this.control<{ key: string }>("POST", `environments/${environmentId}/key`)).key;
  }

  /** Waives rules in this workspace's reports. */
  allow(...rules: string[]): void {
    this.allowed.push(...rules);
  }

  report(): Promise<Report> {
    return this.control("GET", this.withPolicy("report"));
  }

  /** Throws, with the report as the message, unless the report is ok. Warnings that pass are shown. */
  async check(): Promise<void> {
    const { ok, text } = await this.control<{ ok: boolean; text: string }>("GET", this.withPolicy("check"));
    if (!ok) throw new Error(text);
    if (text) this.warnOnce(text);
  }

  /** Saves the inspector's view of it, as one file that opens with no server. */
  async saveHtml(path: string): Promise<void> {
    const html = await this.send("GET", `${this.withPolicy("report")}&format=html`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, html);
  }

  async reset(): Promise<void> {
    await this.control("POST", "reset");
  }

  /** Calls any JSON route below /_mock/. */
  async control<T = unknown>(method: string, path: string, body?: Document): Promise<T> {
    return JSON.parse(await this.send(method, path, body)) as T;
  }

  private async search(path: string, client: Client, options: SearchOptions, ownFields: object): Promise<Result> {
    const { cases = [], timeoutMs, out = "agents-mock-failures", jobs = 32, ...asTheyAre } = options;
    const body = {
      ...asTheyAre,
      ...ownFields,
      jobs,
      cases: cases.length ? agentsMockCases({ cases }).map((listed) => listed.case) : [],
      replay: `explore(client, { cases: [${JSON.stringify(join(out, "{}"))}], depth: 0 })`,
      ...this.runOptions(timeoutMs),
    };
    const result = await this.runFrom(path, body, client, searchToTheEnd);
    for (const { file_name, yaml } of result.failures) {
      mkdirSync(out, { recursive: true });
      writeFileSync(join(out, file_name), yaml);
    }
    return this.conclude(result);
  }

  private async runFrom(path: string, body: object, client: Client, toTheEnd: typeof searchToTheEnd): Promise<Result> {
    return toTheEnd(this.control.bind(this), await this.control<Step>("POST", path, body), client);
  }

  private runOptions(timeoutMs = 1000 * Number(process.env.AGENTS_MOCK_TIMEOUT || 0)): object {
    return { timeout_ms: Math.round(timeoutMs) || null, strict: this.strict, allow: this.allowed };
  }

  private conclude(result: Result): Result {
    if (!result.ok) throw new Error(result.text);
    if (result.has_notes) this.warnOnce(result.text);
    return result;
  }

  private withPolicy(path: string): string {
    const query = new URLSearchParams({ allow: this.allowed.join(","), strict: String(this.strict) });
    if (this.options.needsRequests) query.set("needs_requests", "true");
    return `${path}?${query}`;
  }

  private warnOnce(text: string): void {
    if (this.shown.has(text)) return;
    this.shown.add(text);
    (this.options.warn ?? console.warn)(text);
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
