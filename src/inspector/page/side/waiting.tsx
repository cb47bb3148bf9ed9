// The calls and holds that the session waits for.

import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { prettyOrSize } from "../data/json.ts";
import type { Timeline } from "../data/timeline.ts";
import type { AnswerKind, Call, Hold, Thread } from "../data/types.ts";
import { Facts, ShowInTimeline } from "../parts.tsx";
import { answerOf, policyOf, threadOf, verdictOf } from "../words.ts";
import { AnswerControls } from "./answers.tsx";
import { Button, Outcome, type Remote, useAttempt } from "./controls.tsx";
import { type Entry, useHasSettled, useSteadyList } from "./steady.ts";

const HELD: Record<Hold["held"], string> = { model_request: "model request", call: "call", grader: "grader" };

/** A call that needs a confirmation and then a result gets a card for each. */
interface Wait {
  key: string;
  id: string;
  name: string;
  thread: Thread;
  needs: AnswerKind | "release";
}

function waitsOf({ state, calls }: Timeline): Wait[] {
  const answers = state.waiting.flatMap((id): Wait[] => {
    const call = calls.get(id);
    const needs = call?.waiting_for;
    return needs ? [{ key: `${id}-${needs}`, id, name: `${call.tool} call`, thread: call.thread, needs }] : [];
  });
  const releases = state.holds.map(({ id, held, thread }): Wait => {
    const name = ["held", calls.get(id)?.tool, HELD[held]].filter(Boolean).join(" ");
    return { key: `${id}-release`, id, name, thread, needs: "release" };
  });
  return [...answers, ...releases];
}

interface Props {
  timeline: Timeline;
  /** Null if nothing can be done. */
  remote: Remote | null;
  jumpTo(id: string): void;
}

export function Waiting(props: Props): JSX.Element {
  const pane = useRef<HTMLElement>(null);
  const entries = useSteadyList(waitsOf(props.timeline), pane);
  return (
    <section id="waiting" class="pane scrolls" aria-label="Waiting" tabIndex={-1} ref={pane}>
      <h3>Waiting</h3>
      {entries.map((entry, place) => (
        <Card key={entry.item.key} entry={entry} place={place} {...props} />
      ))}
      {entries.length === 0 && <p class="quiet">Nothing waits for an answer.</p>}
    </section>
  );
}

function Card({ entry, place, timeline, remote, jumpTo }: Props & { entry: Entry<Wait>; place: number }): JSX.Element {
  const { key, id, name, thread, needs } = entry.item;
  const call = timeline.calls.get(id);
  const [attempt, run] = useAttempt();
  const isOver = entry.overSince !== null || attempt.stage === "done";
  const isOff = !useHasSettled(place) || isOver || attempt.stage === "under_way" || !remote?.isReady;
  const agent = threadOf(thread, timeline.state.session?.agent ?? "");
  return (
    <article id={key} class={isOver ? "card over" : "card waits"} aria-label={name}>
      <div class="row">
        <strong class="grows">{name}</strong>
        <ShowInTimeline jump={() => jumpTo(id)} />
      </div>
      {call && <pre>{prettyOrSize(call.input)}</pre>}
      <Facts facts={{ Agent: agent, Policy: call && policyOf(call), Verdict: call && verdictOf(call) }} />
      {remote && needs === "release" && (
        <Button isOff={isOff} onPress={() => run(() => remote.release(id))}>
          Release
        </Button>
      )}
      {remote && needs !== "release" && (
        <AnswerControls
          id={id}
          kind={needs}
          remote={remote}
          isOff={isOff}
          answer={(event) => run(() => remote.send(event))}
        />
      )}
      <Outcome attempt={attempt} otherwise={isOver ? howItEnded(needs, call) : `Waits for a ${needs}`} />
    </article>
  );
}

function howItEnded(needs: Wait["needs"], call: Call | undefined): string {
  if (call?.state === "interrupted") return "Interrupted";
  return (needs !== "release" && call && answerOf(call)) || "No longer waiting";
}
