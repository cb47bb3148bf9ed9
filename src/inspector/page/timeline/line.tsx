// One line of the timeline, which unfolds to its JSON.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { pretty, prettyOrSize, textAt } from "../data/json.ts";
import type { Timeline } from "../data/timeline.ts";
import type { Bounded, EventRow } from "../data/types.ts";
import { Badge } from "../parts.tsx";
import { clip, isoTime, summaryOf } from "../words.ts";
import { NoteText, RequestHeading } from "./client.tsx";
import { CallStory, EventHeading, EventText, SHOWN_CHARS } from "./event.tsx";
import type { Line } from "./lines.ts";

interface Props {
  line: Line;
  timeline: Timeline;
  results: Map<string, EventRow>;
  isTarget: boolean;
  startsADay: boolean;
}

export function LineItem(props: Props): JSX.Element {
  const { line, isTarget, startsADay } = props;
  const time = isoTime(line.at);
  return (
    <li
      class={`line ${line.subject.kind}${line.hasStream ? " has-stream" : ""}`}
      data-key={line.key}
      aria-current={isTarget ? "location" : undefined}
      tabIndex={-1}
    >
      {startsADay && <p class="day">{time.slice(0, 10)}</p>}
      <time dateTime={time}>
        {time.slice(11, 23)} <small>UTC</small>
      </time>
      <div>
        <Body {...props} />
      </div>
    </li>
  );
}

function Body({ line, timeline, results }: Props): JSX.Element {
  const { subject } = line;
  const { session } = timeline.state;
  const unfolding = { name: line.key, unfolded: timeline.place.unfolded };
  if (subject.kind === "request") {
    return (
      <>
        <Unfolds {...unfolding} json={() => pretty(subject.request)}>
          <RequestHeading request={subject.request} times={line.ids.length} sessionId={session?.id} />
        </Unfolds>
        {subject.request.error && <p class="text bad">{subject.request.error}</p>}
      </>
    );
  }
  if (subject.kind !== "event") {
    return (
      <p class="heading">
        <NoteText note={subject} />
      </p>
    );
  }
  const call = timeline.calls.get(subject.id);
  const isCopy = Boolean(call?.thread) && !subject.thread;
  return (
    <>
      <Unfolds {...unfolding} json={() => prettyOrSize(subject.event)}>
        <EventHeading row={subject} isUnseen={line.isUnseen} />
        {isCopy && <span class="quiet">a copy from {call?.thread?.agent_name}</span>}
      </Unfolds>
      {call && !isCopy ? (
        <CallStory
          call={call}
          result={results.get(call.id)}
          agent={session?.agent ?? ""}
          hasSessionEnded={timeline.hasEnded()}
        />
      ) : (
        <EventText row={subject} />
      )}
    </>
  );
}

interface UnfoldsProps {
  name: string;
  /** The names of all that are unfolded. It outlasts a visit. */
  unfolded: Set<string>;
  json(): string;
  children: ComponentChildren;
}

function Unfolds({ name, unfolded, json, children }: UnfoldsProps): JSX.Element {
  const [isOpen, setOpen] = useState(unfolded.has(name));
  function follow({ open }: HTMLDetailsElement): void {
    if (open) unfolded.add(name);
    else unfolded.delete(name);
    setOpen(open);
  }
  return (
    <details open={isOpen} onToggle={(event) => follow(event.currentTarget)}>
      <summary class="heading">{children}</summary>
      {isOpen && <pre>{json()}</pre>}
    </details>
  );
}

/** An event that was accepted and has not taken effect. It has no time yet. */
export function QueuedItem({ event }: { event: Bounded }): JSX.Element {
  return (
    <li class="line queued">
      <span>
        <Badge tone="busy">queued</Badge>
      </span>
      <div>
        <code class="type">{textAt(event.json, "type")}</code>
        <p class="text">{event.json === null ? prettyOrSize(event) : clip(summaryOf(event.json), SHOWN_CHARS)}</p>
      </div>
    </li>
  );
}
