// Keeps the list from being sorted again under the pointer.

import type { WorkspaceSummary } from "../data/types.ts";

/** What is new goes last. */
export function inKnownOrder(latest: WorkspaceSummary[], drawn: WorkspaceSummary[]): WorkspaceSummary[] {
  const drawnSessions = new Map(drawn.map(({ id, sessions }) => [id, sessions]));
  return sortedLike(latest, drawn).map((workspace) => ({
    ...workspace,
    sessions: sortedLike(workspace.sessions, drawnSessions.get(workspace.id) ?? []),
  }));
}

function sortedLike<T extends { id: string }>(items: T[], model: T[]): T[] {
  const places = new Map(model.map(({ id }, place) => [id, place]));
  const placeOf = ({ id }: T): number => places.get(id) ?? model.length;
  return items.toSorted((one, other) => placeOf(one) - placeOf(other));
}
