// What the page has of one timeline: all rows from some point up to now.

import type { Target } from "./source.ts";
import type { Call, Finding, Note, Row, State, TimelineAnswer } from "./types.ts";

/** Where its reader is. */
export interface Place {
  /** The lines that are drawn, from a time on. Null while it follows the latest. */
  range: { from: number; count: number } | null;
  scrollTop: number;
  /** The keys of the lines that are unfolded. */
  unfolded: Set<string>;
}

export function keyOfRow(row: Row): string {
  return row.kind === "event" ? `event ${row.at}` : `request ${row.number}`;
}

export function idOfRow(row: Row): string {
  return row.kind === "event" ? row.id : row.request.id;
}

export class Timeline implements Target {
  readonly createdAt: number;
  cursor = "";
  /** Null if no row is earlier than those that it has. */
  start: number | null;
  state: State = { session: null, waiting: [], holds: [], queued: [], more_queued: 0, lacks_requests: false };
  findings: Finding[] = [];
  readonly notes: Note[] = [];
  readonly rows = new Map<string, Row>();
  readonly calls = new Map<string, Call>();
  /** The times of the events that reached the client after their rows came. */
  readonly shownSince = new Set<number>();
  /** The server no longer has it: it was deleted, or its workspace was reset. */
  isGone = false;
  /** Rises with each change. */
  version = 0;
  readonly place: Place = { range: null, scrollTop: 0, unfolded: new Set() };

  constructor(
    readonly path: string,
    first: TimelineAnswer,
  ) {
    this.createdAt = first.created_at;
    this.start = first.start;
    this.addNews(first);
  }

  addNews(answer: TimelineAnswer): void {
    if (answer.cursor === this.cursor) return;
    this.cursor = answer.cursor;
    this.state = answer.state ?? this.state;
    this.findings = answer.findings ?? this.findings;
    this.notes.push(...answer.notes);
    for (const at of answer.shown) this.shownSince.add(at);
    this.addRows(answer);
  }

  addEarlier(answer: TimelineAnswer): void {
    if (answer.created_at !== this.createdAt) return;
    this.start = answer.start;
    this.addRows(answer);
  }

  /** Nothing waits in a session that is gone. For one that has terminated, the server says so itself. */
  markGone(): void {
    this.isGone = true;
    this.state = { ...this.state, waiting: [], holds: [], queued: [], more_queued: 0 };
  }

  /** Whether the session is over for good, so that nothing in it waits any more. */
  hasEnded(): boolean {
    return this.isGone || this.state.session?.status === "terminated";
  }

  hasRow(id: string): boolean {
    return [...this.rows.values()].some((row) => idOfRow(row) === id);
  }

  private addRows({ rows, calls }: TimelineAnswer): void {
    for (const row of rows) this.rows.set(keyOfRow(row), row);
    // A poll can overtake a request for earlier rows.
    for (const call of calls) {
      if (call.revision >= (this.calls.get(call.id)?.revision ?? 0)) this.calls.set(call.id, call);
    }
    this.version += 1;
  }
}
