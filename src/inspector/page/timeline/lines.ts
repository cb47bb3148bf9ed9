// Puts events, requests and notes into one order, and works out what each line has to say.

import { textAt } from "../data/json.ts";
import { idOfRow, keyOfRow, type Timeline } from "../data/timeline.ts";
import type { EventRow, Note, RequestRow, Row } from "../data/types.ts";

const MINOR_EVENT = /^(span\.model_request_|session\.usage$|session\.thread_status_)/;
const SENT_BY_A_CLIENT = /^(user|system)\./;
/** At the same time, a person's action is the cause of an event, and a stream's end comes after it. */
const ORDER_AT_ONE_TIME: Record<string, number> = { event: 1, stream_ended: 2 };

export interface Line {
  key: string;
  at: number;
  subject: Row | Note;
  /** Of its event, or of its requests: a poll that repeats is one line. */
  ids: string[];
  hasStream: boolean;
  isUnseen: boolean;
}

export interface Filter {
  showsMinorEvents: boolean;
  showsRequests: boolean;
  /** The id of a row that is shown in any case. */
  target: string | null;
}

export function linesOf(timeline: Timeline, filter: Filter): Line[] {
  const rows = [...timeline.rows.values()];
  const seen = seenIds(rows, timeline.shownSince);
  const subjects = [...rows.filter((row) => isWanted(row, filter)), ...shownNotes(timeline, rows)].sort(
    (one, other) => one.at - other.at || (ORDER_AT_ONE_TIME[one.kind] ?? 0) - (ORDER_AT_ONE_TIME[other.kind] ?? 0),
  );
  const streams = streamTimes(timeline.notes);
  const lines: Line[] = [];
  for (const subject of subjects) {
    const last = lines.at(-1);
    if (subject.kind === "request" && last?.subject.kind === "request" && repeats(subject, last.subject)) {
      last.ids.push(subject.request.id);
      continue;
    }
    const isRow = subject.kind === "event" || subject.kind === "request";
    lines.push({
      key: isRow ? keyOfRow(subject) : `note ${subject.number}`,
      at: subject.at,
      subject,
      ids: isRow ? [idOfRow(subject)] : [],
      hasStream: streams.some(([opened, ended]) => opened <= subject.at && subject.at <= ended),
      isUnseen: subject.kind === "event" && !seen.has(subject.id) && !SENT_BY_A_CLIENT.test(subject.type),
    });
  }
  return lines;
}

function isWanted(row: Row, { showsMinorEvents, showsRequests, target }: Filter): boolean {
  if (idOfRow(row) === target) return true;
  return row.kind === "request" ? showsRequests : showsMinorEvents || !MINOR_EVENT.test(row.type);
}

/** A subagent's call is in two logs, and the client needs to see it in only one. */
function seenIds(rows: Row[], shownSince: Set<number>): Set<string> {
  return new Set(rows.filter((row) => row.kind === "event" && (row.was_shown || shownSince.has(row.at))).map(idOfRow));
}

/** A request's own row tells that it opened a stream or, once it is handled, that it was delayed. */
function shownNotes({ notes, start }: Timeline, rows: Row[]): Note[] {
  const handled = new Set(rows.map(idOfRow));
  const hasARow = (note: Note): boolean =>
    note.kind === "stream_opened" || (note.kind === "request_delayed" && handled.has(note.request_id));
  return notes.filter((note) => note.at >= (start ?? 0) && !hasARow(note));
}

/** When each stream opened and ended. One that stalled ended then, whenever its client left it. */
function streamTimes(notes: Note[]): [number, number][] {
  const ends = new Map<number, number>();
  for (const note of notes) {
    if (note.kind === "stream_opened") ends.set(note.at, Infinity);
    if (note.kind === "stream_ended") ends.set(note.opened_at, Math.min(note.at, ends.get(note.opened_at) ?? Infinity));
  }
  return [...ends];
}

function repeats({ request }: RequestRow, { request: first }: RequestRow): boolean {
  const isSame = request.path === first.path && request.query === first.query && request.status === first.status;
  return isSame && request.method === "GET" && first.method === "GET" && !request.fault && !first.fault;
}

/** By the id of its call. */
export function resultsOf(timeline: Timeline): Map<string, EventRow> {
  const results = new Map<string, EventRow>();
  for (const row of timeline.rows.values()) {
    if (row.kind !== "event" || !row.type.endsWith("tool_result")) continue;
    const ids = ["tool_use_id", "mcp_tool_use_id", "custom_tool_use_id"].map((key) => textAt(row.event.json, key));
    results.set(ids.join(""), row);
  }
  return results;
}
