// How an event reads in the timeline. A call has all that is known of it in one place.

import type { JSX } from "preact";
import { CallInput } from "../call_input.tsx";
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
      {isError(row) && <Badge tone="bad">error</Badge>}
      {isUnseen && <Badge tone={unseenTone}>client never saw this</Badge>}
    </>
  );
}

export function EventText({ row }: { row: EventRow }): JSX.Element | null {
  const { json } = row.event;
  const text = json === null ? prettyOrSize(row.event) : summaryOf(json);
  return text ? <p class={isError(row) ? "text bad" : "text"}>{clip(text, SHOWN_CHARS)}</p> : null;
}

interface CallProps {
  call: Call;
  result?: EventRow;
  agent: string;
  hasSessionEnded: boolean;
}

export function CallStory({ call, result, agent, hasSessionEnded }: CallProps): JSX.Element {
  const isAnError = result !== undefined && isError(result);
  const facts = {
    Agent: threadOf(call.thread, agent),
    Policy: policyOf(call),
    Verdict: verdictOf(call),
    Answer: answerOf(call),
    [hasSessionEnded ? "Never got" : "Waits for"]: call.waiting_for,
    [isAnError ? "Error" : "Result"]: result && <Result row={result} />,
  };
  return (
    <div class="card call">
      <div class="row">
        <strong class="grows">{call.tool}</strong>
        <CallBadge state={call.state} isAnError={isAnError} hasSessionEnded={hasSessionEnded} />
      </div>
      {call.input.json === null ? (
        <pre>{prettyOrSize(call.input)}</pre>
      ) : (
        <CallInput input={call.input.json} mostChars={5 * SHOWN_CHARS} />
      )}
      <Facts facts={facts} />
    </div>
  );
}

function CallBadge({
  state,
  isAnError,
  hasSessionEnded,
}: {
  state: Call["state"];
  isAnError: boolean;
  hasSessionEnded: boolean;
}): JSX.Element {
  if (state === "ran" && isAnError) return <Badge tone="bad">failed</Badge>;
  if (hasSessionEnded && (state === "waiting" || state === "pending")) return <Badge tone="quiet">unfinished</Badge>;
  return <Badge tone={CALL_TONES[state]}>{state}</Badge>;
}

function Result({ row }: { row: EventRow }): JSX.Element {
  const text = row.event.json === null ? prettyOrSize(row.event) : clip(contentOf(row.event.json), SHOWN_CHARS);
  return <span class={isError(row) ? "text bad" : "text"}>{text || "(empty)"}</span>;
}
