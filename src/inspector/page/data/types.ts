// What the server sends. `src/inspector/` explains each field.

export interface FindingCounts {
  errors: number;
  warnings: number;
}

export interface SessionSummary extends FindingCounts {
  id: string;
  title: string | null;
  agent: string;
  status: "idle" | "running" | "rescheduling" | "terminated";
  is_deleted: boolean;
  waiting: number;
}

export interface CaseSummary {
  outcome: "passed" | "not_tested" | "failed";
  about: string;
  symptom: string;
  fix: string | null;
  guess: string | null;
  output: string;
  replay: string | null;
  calls: { answer: string; tool: string; input: unknown }[];
}

export interface WorkspaceSummary extends FindingCounts {
  id: string;
  label: string;
  case: CaseSummary | null;
  sessions: SessionSummary[];
  more: number;
}

export interface WorkspaceList {
  data: WorkspaceSummary[];
  more: number;
  fixtures_problem: string | null;
  version: string;
}

/** A test can write an event of any shape, so no field is taken on trust. */
export interface Bounded {
  json: unknown;
  bytes: number;
}

/** Null for the primary thread. */
export type Thread = { agent_name: string; session_thread_id: string } | null;
export type Author = "client" | "worker" | "inspector";
export type AnswerKind = "user.tool_confirmation" | "user.custom_tool_result" | "user.tool_result";

export interface Call {
  id: string;
  revision: number;
  thread: Thread;
  tool: string;
  input: Bounded;
  may_hide_a_command: boolean;
  policy: string | null;
  source: string;
  verdict: "allow" | "ask" | "deny" | null;
  reason_code: string | null;
  reason: string;
  state: "waiting" | "pending" | "ran" | "denied" | "interrupted";
  waiting_for: AnswerKind | null;
  confirmation: "allow" | "deny" | null;
  confirmed_by: Author | null;
  deny_message: string | null;
  result_by: Author | null;
}

export interface Finding {
  rule: string;
  severity: "error" | "warning";
  message: string;
  fix: string;
  guess?: string;
  session_id: string | null;
  anchor: string | null;
  events_around: string[];
}

export interface Hold {
  id: string;
  held: "model_request" | "call" | "grader";
  thread: Thread;
}

export interface State {
  session: SessionSummary | null;
  waiting: string[];
  holds: Hold[];
  queued: Bounded[];
  more_queued: number;
  lacks_requests: boolean;
}

export interface EventRow {
  kind: "event";
  at: number;
  id: string;
  type: string;
  thread: Thread;
  was_shown: boolean;
  event: Bounded;
  result: { call_id: string; is_error: boolean | null } | null;
}

export interface Exchange {
  id: string;
  kind: "request" | "webhook";
  method: string;
  path: string;
  query: string;
  status: number | null;
  body: unknown;
  error: string | null;
  fault: { delay_ms: number; loses_response: boolean; status: number | null } | null;
}

export interface RequestRow {
  kind: "request";
  at: number;
  number: number;
  request: Exchange;
}

export type Row = EventRow | RequestRow;
export type StreamEnd = "client_left" | "thread_ended" | "cut" | "closed" | "stalled";

export type Note = { number: number; at: number } & (
  | { kind: "stream_opened" }
  | { kind: "stream_ended"; opened_at: number; how: StreamEnd }
  | { kind: "request_delayed"; request_id: string; delay_ms: number }
  | { kind: "sent_by_a_person"; event_type: string }
  | { kind: "released_by_a_person" }
);

export interface TimelineAnswer {
  created_at: number;
  cursor: string;
  start: number | null;
  has_more: boolean;
  state: State | null;
  findings: Finding[] | null;
  notes: Note[];
  shown: number[];
  calls: Call[];
  rows: Row[];
}
