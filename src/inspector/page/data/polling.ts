// Keeps the list and the open timeline up to date, and knows whether they are.

import { useEffect, useState } from "preact/hooks";
import { isNotFound, type Source } from "./source.ts";
import { Timeline } from "./timeline.ts";
import type { WorkspaceList } from "./types.ts";

const LIST_POLL_MS = 700;
const TIMELINE_POLL_MS = 300;
const STALLED_AFTER_MS = 3000;
const TIMELINES_KEPT = 30;

export type Connection = "live" | "stalled" | "unreachable" | "restarted";

/** Calls `poll` one at a time, until the function that it returns is called. A saved page never changes. */
function keepPolling(source: Source, pauseMs: number, poll: (signal: AbortSignal) => Promise<void>): () => void {
  const stop = new AbortController();
  const next = async (): Promise<void> => {
    if (stop.signal.aborted) return;
    await poll(stop.signal);
    if (!source.saved) setTimeout(next, pauseMs);
  };
  void next();
  return () => stop.abort();
}

export function useList(source: Source, filter: string): { list: WorkspaceList | null; connection: Connection } {
  const [list, setList] = useState<WorkspaceList | null>(null);
  const [connection, setConnection] = useState<Connection>("live");
  useEffect(() => {
    let version = "";
    return keepPolling(source, LIST_POLL_MS, async (signal) => {
      const alarm = setTimeout(() => signal.aborted || setConnection("stalled"), STALLED_AFTER_MS);
      const answer = await source.list(filter, version).catch((error: Error) => error);
      clearTimeout(alarm);
      if (signal.aborted) return;
      if (answer instanceof Error) return setConnection(connectionAfter(answer));
      if (answer.version !== version) setList(answer);
      version = answer.version;
      setConnection("live");
    });
  }, [source, filter]);
  return { list, connection };
}

function connectionAfter(error: Error): Connection {
  if (error.name === "TimeoutError") return "stalled";
  // Each start of the server has another token.
  return isNotFound(error) ? "restarted" : "unreachable";
}

/** The latest that were open, so that going back finds its place again. */
const timelines = new Map<string, Timeline>();

function keep(timeline: Timeline): void {
  timelines.delete(timeline.path);
  timelines.set(timeline.path, timeline);
  for (const path of [...timelines.keys()].slice(0, -TIMELINES_KEPT)) timelines.delete(path);
}

async function catchUp(source: Source, path: string, signal: AbortSignal): Promise<void> {
  const known = timelines.get(path);
  const answer = await source.timeline(path, known ? { after: known.cursor } : {});
  if (signal.aborted) return;
  if (known?.createdAt === answer.created_at) known.addNews(answer);
  else keep(new Timeline(path, answer));
  if (answer.has_more) await catchUp(source, path, signal);
}

export interface OpenTimeline {
  /** Null until the source has answered, even if it was open before. */
  timeline: Timeline | null;
  /** Why it is not up to date. */
  problem: Error | null;
  loadEarlier(): Promise<void>;
}

export function useTimeline(source: Source, path: string): OpenTimeline {
  const [timeline, setTimeline] = useState<Timeline | null>(null);
  const [problem, setProblem] = useState<Error | null>(null);
  const [, setVersion] = useState(0);
  useEffect(
    () =>
      keepPolling(source, TIMELINE_POLL_MS, async (signal) => {
        const failure = await catchUp(source, path, signal).catch((error: Error) => error);
        if (signal.aborted) return;
        const latest = timelines.get(path) ?? null;
        if (isNotFound(failure)) latest?.markGone();
        setProblem((last) => (last?.message === failure?.message ? last : (failure ?? null)));
        setTimeline(latest);
        setVersion(latest?.version ?? 0);
      }),
    [source, path],
  );
  async function loadEarlier(): Promise<void> {
    if (!timeline?.start || source.saved) return;
    const answer = await source.timeline(path, { before: String(timeline.start) }).catch(setProblem);
    if (answer) timeline.addEarlier(answer);
    setVersion(timeline.version);
  }
  return { timeline, problem, loadEarlier };
}
