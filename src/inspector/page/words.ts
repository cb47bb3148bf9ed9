// How the page words what it shows.

import { field, listAt, textAt } from "./data/json.ts";
import type { Author, Call, EventRow, Thread } from "./data/types.ts";

const AUTHORS: Record<Author, string> = { client: "the client", worker: "a worker", inspector: "a person here" };
const SOURCES: Record<string, string> = {
  toolset_default: "the toolset's default",
  default_config: "default_config",
  configs: "its entry in configs",
  custom_tool: "the custom tool",
};

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function clip(text: string, mostChars: number): string {
  return text.length > mostChars ? `${text.slice(0, mostChars)}…` : text;
}

/** In UTC, as in the events themselves and in most CI logs. */
export function isoTime(microseconds: number): string {
  return new Date(microseconds / 1000).toISOString();
}

export function threadOf(thread: Thread, primaryAgent: string): string {
  return thread ? `${thread.agent_name}, in ${thread.session_thread_id}` : `${primaryAgent}, in the primary thread`;
}

export function policyOf({ policy, source }: Call): string {
  if (policy) return `${policy}, from ${SOURCES[source] ?? source}`;
  return source === "not_enabled" ? "none: the tool is not enabled" : "none: the client decides";
}

export function verdictOf({ verdict, reason_code, reason, policy }: Call): string {
  if (!verdict) return "";
  const code = reason_code ? ` (${reason_code})` : "";
  const followsFromThePolicy = policy !== null && policy !== "auto";
  return followsFromThePolicy ? verdict : `${verdict}${code}: ${reason}`;
}

/** Empty until it has an answer. */
export function answerOf({ confirmation, confirmed_by, deny_message, result_by }: Call): string {
  const why = deny_message ? `: ${deny_message}` : "";
  const confirmed =
    confirmed_by && `${confirmation === "allow" ? "Allowed" : "Denied"} by ${AUTHORS[confirmed_by]}${why}`;
  return [confirmed, result_by && `Result from ${AUTHORS[result_by]}`].filter(Boolean).join(". ");
}

export function contentOf(event: unknown): string {
  const blocks = listAt(event, "content");
  return blocks.map((block) => textAt(block, "text") || `[${textAt(block, "type")}]`).join("\n");
}

/** What matters most of an event, besides its type. */
export function summaryOf(event: unknown): string {
  const waitingFor = listAt(event, "stop_reason", "event_ids").length;
  const parts = [
    contentOf(event),
    textAt(event, "stop_reason", "type") + (waitingFor ? `, for ${counted(waitingFor, "call")}` : ""),
    textAt(event, "error", "message"),
    textAt(event, "error", "retry_status", "type"),
    textAt(event, "result") || textAt(event, "result", "type"),
    ...["deny_message", "name", "agent_name", "description"].map((key) => textAt(event, key)),
  ];
  return parts.filter(Boolean).join(" · ");
}

export function isError({ type, event, result }: EventRow): boolean {
  return (
    result?.is_error === true ||
    type === "session.error" ||
    field(event.json, "is_error") === true ||
    Boolean(field(event.json, "error"))
  );
}
