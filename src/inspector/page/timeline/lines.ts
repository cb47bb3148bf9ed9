// Puts events, requests and notes into one order, and works out what each line has to say.

import { idOfRow, keyOfRow, type Timeline } from "../data/timeline.ts";
import type { EventRow, Note, Row } from "../data/types.ts";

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
  /** The lines of the polls since anything else happened. A client can poll several routes in turn. */
  const polls = new Map<string, Line>();
  for (const subject of subjects) {
    const poll = pollOf(subject);
    const first = poll ? polls.get(poll.url) : undefined;
    if (poll && first?.subject.kind === "request" && first.subject.request.status === poll.status) {
      first.ids.push(poll.id);
      continue;
    }
    // A new status for a known route is news too.
    if (!poll || first) polls.clear();
    const isRow = subject.kind === "event" || subject.kind === "request";
    const line = {
      key: isRow ? keyOfRow(subject) : `note ${subject.number}`,
      at: subject.at,
      subject,
      ids: isRow ? [idOfRow(subject)] : [],
      hasStream: streams.some(([opened, ended]) => opened <= subject.at && subject.at <= ended),
      isUnseen: subject.kind === "event" && !seen.has(subject.id) && !SENT_BY_A_CLIENT.test(subject.type),
    };
    lines.push(line);
    if (poll) polls.set(poll.url, line);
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

/** Null unless it is a GET that no fault hit. */
function pollOf(subject: Row | Note): { id: string; url: string; status: number | null } | null {
  if (subject.kind !== "request") return null;
  const { id, method, path, query, status, fault } = subject.request;
  return method === "GET" && !fault ? { id, url: `${path}?${query}`, status } : null;
}

/** By the id of its call. */
export function resultsOf(timeline: Timeline): Map<string, EventRow> {
  const results = new Map<string, EventRow>();
  for (const row of timeline.rows.values()) {
    if (row.kind === "event" && row.result) results.set(row.result.call_id, row);
  }
  return results;
}
