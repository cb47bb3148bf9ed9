// The calls and holds that the session waits for.

import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { CallInput, VisibleText } from "../call_input.tsx";
import type { Timeline } from "../data/timeline.ts";
import type { AnswerKind, Call, Hold, Thread } from "../data/types.ts";
import { Facts, ShowInTimeline } from "../parts.tsx";
import { answerOf, counted, policyOf, threadOf, verdictOf } from "../words.ts";
import { AnswerControls } from "./answers.tsx";
import { type Attempt, Button, Outcome, type Remote, useAttempts } from "./controls.tsx";
import { type Entry, useHasSettled, useNextInView, useSteadyList } from "./steady.ts";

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
  const scrolls = useNextInView(entries, pane);
  return (
    <section id="waiting" class="pane scrolls" aria-label="Waiting" tabIndex={-1} ref={pane}>
      <h3>Waiting</h3>
      {entries.map((entry, index) => (
        <Card key={entry.item.key} entry={entry} place={`${index} ${scrolls}`} {...props} />
      ))}
      {entries.length === 0 && <p class="quiet">Nothing waits for an answer.</p>}
    </section>
  );
}

function Card({ entry, place, timeline, remote, jumpTo }: Props & { entry: Entry<Wait>; place: string }): JSX.Element {
  const { key, id, name, thread, needs } = entry.item;
  const call = timeline.calls.get(id);
  const { latest: attempt, run } = useAttempts();
  const isOver = entry.overSince !== null || attempt.stage === "done";
  const isOff = !useHasSettled(place) || isOver || attempt.stage === "under_way" || !remote?.isReady;
  const agent = threadOf(thread, timeline.state.session?.agent ?? "");
  const unseen = call ? whatIsUnseen(call) : "";
  const ending = howItEnded(needs, call, timeline.hasEnded());
  return (
    <article id={key} class={isOver ? "card over" : "card waits"} aria-label={name}>
      <div class="row">
        <strong class="grows">
          <VisibleText text={name} />
        </strong>
        <ShowInTimeline jump={() => jumpTo(id)} />
      </div>
      {call && call.input.json !== null && <CallInput input={call.input.json} />}
      {unseen && (
        <p class="bad">
          {unseen}
          {needs === "user.tool_confirmation" && " You can only deny it here."}
        </p>
      )}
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
          canBeAllowed={!unseen}
          answer={(event) => run(() => remote.send(event))}
        />
      )}
      <Outcome
        attempt={isOver ? inHindsight(attempt, call, ending) : attempt}
        otherwise={isOver ? ending : `Waits for a ${needs}`}
      />
    </article>
  );
}

/** Empty if the card shows all that the call would do. */
function whatIsUnseen({ input, may_hide_a_command }: Call): string {
  if (input.json === null) return `The input has ${counted(input.bytes, "byte")}, too many to show.`;
  return may_hide_a_command ? "A part that looks like a secret is redacted, and it could hide a command." : "";
}

/** Once the call no longer waits, all that matters of a refusal is whether the answer got through after all. */
function inHindsight(attempt: Attempt, call: Call | undefined, ending: string): Attempt {
  if (attempt.stage !== "refused") return attempt;
  const hasGotThrough = (call?.result_by ?? call?.confirmed_by) === "inspector";
  return hasGotThrough ? { stage: "done" } : { stage: "refused", why: `Your answer had no effect. ${ending}.` };
}

function howItEnded(needs: Wait["needs"], call: Call | undefined, hasSessionEnded: boolean): string {
  if (call?.state === "interrupted") return "Interrupted";
  return (
    (needs !== "release" && call && answerOf(call)) || (hasSessionEnded ? "The session has ended" : "No longer waiting")
  );
}
