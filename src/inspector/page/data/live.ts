// The server as a source.

import { parse, textAt } from "./json.ts";
import { type Actions, Refusal, type Source, type Target } from "./source.ts";

const TIMEOUT_MS = 30_000;

async function request<T>(path: string, query: Record<string, string>, body?: object): Promise<T> {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const answer = parse<T>(await response.text());
  if (!response.ok) throw new Refusal(response.status, textAt(answer, "error", "message"));
  return answer;
}

function post<T>({ path, createdAt }: Target, action: string, body: object): Promise<T> {
  return request(`workspaces/${path}${action}`, { created_at: String(createdAt) }, body);
}

const actions: Actions = {
  async send(target, event): Promise<void> {
    const { data } = await post<{ data: unknown[] }>(target, "", { events: [event] });
    // Like the service, the mock drops a result that is no longer owed, and answers 200.
    if (data.length === 0) throw new Refusal(200, "It had no effect: the session no longer waits for that.");
  },
  release: (target, id) => post(target, "/release", { id }),
};

export const liveSource: Source = {
  list: (filter, unless) => request("workspaces", { filter, unless }),
  timeline: (path, span) => request(`timelines/${path}`, span),
  actions,
  saved: null,
};
