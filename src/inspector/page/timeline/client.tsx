// How the client's side reads in the timeline: its requests, the faults that hit them, and its streams.

import type { JSX } from "preact";
import { listAt, textAt } from "../data/json.ts";
import type { Exchange, Note, StreamEnd } from "../data/types.ts";
import { Badge } from "../parts.tsx";

const STREAM_ENDS: Record<StreamEnd, string> = {
  client_left: "The client left its stream",
  thread_ended: "The stream ended with its thread",
  cut: "The stream was cut",
  closed: "The stream was closed",
  stalled: "The stream went silent",
};

interface Props {
  request: Exchange;
  times: number;
  /** That of the open session, which paths need not spell out. */
  sessionId?: string;
}

export function RequestHeading({ request, times, sessionId }: Props): JSX.Element {
  const { kind, method, path, query, status, fault } = request;
  const shortPath = sessionId ? path.replace(`/v1/sessions/${sessionId}/`, "…/") : path;
  const sent = [...new Set(listAt(request.body, "events").map((event) => textAt(event, "type")))].join(", ");
  const hasSucceeded = status !== null && status < 300;
  return (
    <>
      <span class="who">{kind === "webhook" ? "webhook" : "client"}</span>
      <code>
        {method} {shortPath}
        {query && `?${query.replaceAll("%5B%5D", "[]")}`}
      </code>
      <span class="quiet">{sent || textAt(request.body, "data", "type")}</span>
      <Badge tone={hasSucceeded ? "quiet" : "bad"}>{status ?? "no response"}</Badge>
      {times > 1 && <Badge tone="quiet">{times.toLocaleString("en")} times</Badge>}
      {fault && <Badge tone="bad">fault: {effectsOf(fault)}</Badge>}
    </>
  );
}

function effectsOf({ delay_ms, loses_response, status }: NonNullable<Exchange["fault"]>): string {
  const effects = [delay_ms && `delayed ${delay_ms} ms`, status && `got ${status}`, loses_response && "response lost"];
  return effects.filter(Boolean).join(", ");
}

export function NoteText({ note }: { note: Note }): JSX.Element {
  const isPerson = note.kind === "sent_by_a_person" || note.kind === "released_by_a_person";
  const isFault = note.kind === "request_delayed" || (note.kind === "stream_ended" && isEndedByAFault(note.how));
  return (
    <>
      <span class="who">{isPerson ? "person" : "client"}</span>
      <span>{sentenceOf(note)}</span>
      {isFault && <Badge tone="bad">fault</Badge>}
    </>
  );
}

function isEndedByAFault(how: StreamEnd): boolean {
  return how !== "client_left" && how !== "thread_ended";
}

function sentenceOf(note: Note): string {
  switch (note.kind) {
    case "stream_opened":
      return "The client opened a stream";
    case "stream_ended":
      return STREAM_ENDS[note.how];
    case "request_delayed":
      return `A request is held back for ${note.delay_ms} ms`;
    case "sent_by_a_person":
      return `Sent ${note.event_type} from this page`;
    case "released_by_a_person":
      return "Released a hold from this page";
  }
}
