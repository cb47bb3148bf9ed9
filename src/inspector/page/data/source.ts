// Where the page gets what it shows: a server, or its own file.

import type { TimelineAnswer, WorkspaceList } from "./types.ts";

export type Span = { after: string } | { before: string } | Record<string, never>;

export interface Source {
  list(filter: string, unless: string): Promise<WorkspaceList>;
  /** A path is a workspace's id, and for a session also its own, after a slash. */
  timeline(path: string, span: Span): Promise<TimelineAnswer>;
  /** Null in a saved page. */
  actions: Actions | null;
  /** Null unless the page is saved. It is not filtered. */
  saved: { conclusion: string; list: WorkspaceList } | null;
}

/** A session, told from one that has the same id after a reset. */
export interface Target {
  path: string;
  createdAt: number;
}

export interface Actions {
  send(target: Target, event: object): Promise<void>;
  release(target: Target, hold: string): Promise<void>;
}

/** There was an answer, and it was no. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function isNotFound(error: unknown): boolean {
  return error instanceof Refusal && error.status === 404;
}
