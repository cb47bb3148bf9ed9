// How an event reads in the timeline. A call has all that is known of it in one place.

import type { JSX } from "preact";
import { prettyOrSize } from "../data/json.ts";
import type { Call, EventRow } from "../data/types.ts";
import { Badge, Facts, type Tone } from "../parts.tsx";
import { answerOf, clip, contentOf, isError, policyOf, summaryOf, threadOf, verdictOf } from "../words.ts";

export const SHOWN_CHARS = 400;
const CALL_TONES: Record<Call["state"], Tone> = {
  waiting: "wait",
  pending: "busy",
  ran: "good",
  denied: "bad",
  interrupted: "quiet",
};

export function EventHeading({ row, isUnseen }: { row: EventRow; isUnseen: boolean }): JSX.Element {
  // A client need not follow a subagent's own thread.
  const unseenTone = row.thread ? "quiet" : "wait";
  return (
    <>
      {row.thread && <Badge tone="busy">{row.thread.agent_name}</Badge>}
      <code class="type">{row.type}</code>
      {isError(row.event.json) && <Badge tone="bad">error</Badge>}
      {isUnseen && <Badge tone={unseenTone}>client never saw this</Badge>}
    </>
  );
}

export function EventText({ row }: { row: EventRow }): JSX.Element | null {
  const { json } = row.event;
  const text = json === null ? prettyOrSize(row.event) : summaryOf(json);
  return text ? <p class={isError(json) ? "text bad" : "text"}>{clip(text, SHOWN_CHARS)}</p> : null;
}

export function CallStory({ call, result, agent }: { call: Call; result?: EventRow; agent: string }): JSX.Element {
  const hasFailed = call.state === "ran" && isError(result?.event.json);
  const facts = {
    Agent: threadOf(call.thread, agent),
    Policy: policyOf(call),
    Verdict: verdictOf(call),
    Answer: answerOf(call),
    "Waits for": call.waiting_for,
    [isError(result?.event.json) ? "Error" : "Result"]: result && <Result row={result} />,
  };
  return (
    <div class="card call">
      <div class="row">
        <strong class="grows">{call.tool}</strong>
        <Badge tone={hasFailed ? "bad" : CALL_TONES[call.state]}>{hasFailed ? "failed" : call.state}</Badge>
      </div>
      <pre>{clip(prettyOrSize(call.input), 5 * SHOWN_CHARS)}</pre>
      <Facts facts={facts} />
    </div>
  );
}

function Result({ row: { event } }: { row: EventRow }): JSX.Element {
  const text = clip(contentOf(event.json), SHOWN_CHARS) || "(empty)";
  return <span class={isError(event.json) ? "text bad" : "text"}>{text}</span>;
}
