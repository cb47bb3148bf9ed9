// The timeline's pane.

import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Timeline } from "../data/timeline.ts";
import { counted, isoTime } from "../words.ts";
import { LineItem, QueuedItem } from "./line.tsx";
import { type Line, linesOf, resultsOf } from "./lines.ts";
import { STEP, useWindow, type Window } from "./window.ts";

/** A new object for each jump, so that the same line can be jumped to again. */
export interface Jump {
  id: string;
}

interface Props {
  timeline: Timeline;
  jump: Jump | null;
  /** Null in a saved page. */
  loadEarlier: (() => Promise<void>) | null;
}

export function TimelinePane({ timeline, jump, loadEarlier }: Props): JSX.Element {
  const [showsMinorEvents, setShowsMinorEvents] = useState(false);
  const [showsRequests, setShowsRequests] = useState(true);
  const { version, state, start } = timeline;
  const target = jump?.id ?? null;
  // A timeline changes in place, and its version tells when.
  const { lines, results } = useMemo(
    () => ({ lines: linesOf(timeline, { showsMinorEvents, showsRequests, target }), results: resultsOf(timeline) }),
    [timeline, version, showsMinorEvents, showsRequests, target],
  );
  const view = useWindow(lines, timeline.place);
  const { first, end } = view;
  const targetIndex = target ? lines.findIndex((line) => line.ids.includes(target)) : -1;
  useJump(jump, lines[targetIndex], () => view.show(targetIndex - STEP / 2, STEP), view);
  const showEarlier = useEarlier(view, loadEarlier);
  const dayOf = (index: number): string => isoTime(lines[index]?.at ?? 0).slice(0, 10);

  return (
    <section id="timeline" class="pane" aria-label="Timeline" tabIndex={-1}>
      <div class="toolbar">
        <h3 class="grows">Timeline</h3>
        {state.session && (
          <>
            <span class="legend quiet">stream open</span>
            <Switch label="Requests" isOn={showsRequests} set={setShowsRequests} />
            <Switch label="Spans and usage" isOn={showsMinorEvents} set={setShowsMinorEvents} />
          </>
        )}
        <button type="button" class="link" aria-disabled={view.isFollowing} onClick={view.follow}>
          Latest
        </button>
      </div>
      <div class="scrolls" ref={view.scroller} onScroll={view.onScroll} onToggleCapture={view.onScroll}>
        {(first > 0 || (start && loadEarlier)) && (
          <button type="button" class="more" onClick={showEarlier}>
            Show earlier
          </button>
        )}
        {first === 0 && start && !loadEarlier && <p class="more quiet">What came earlier was left out of this file.</p>}
        {first === 0 && state.lacks_requests && <p class="more quiet">The request log has dropped some requests.</p>}
        <ol>
          {lines.slice(first, end).map((line, offset) => (
            <LineItem
              key={line.key}
              line={line}
              timeline={timeline}
              results={results}
              isTarget={first + offset === targetIndex}
              startsADay={offset === 0 || dayOf(first + offset) !== dayOf(first + offset - 1)}
            />
          ))}
          {end === lines.length && state.queued.map((event, index) => <QueuedItem key={index} event={event} />)}
        </ol>
        {end === lines.length && state.more_queued > 0 && (
          <p class="more quiet">And {counted(state.more_queued, "more queued event")}.</p>
        )}
        {end < lines.length && (
          <button type="button" class="more" onClick={() => view.show(first, end - first + STEP)}>
            Show later
          </button>
        )}
        {lines.length + state.queued.length === 0 && <p class="more quiet">Nothing yet.</p>}
      </div>
      {jump && targetIndex < 0 && (
        <p class="more bad" role="alert">
          {jump.id} is not in this timeline.
        </p>
      )}
    </section>
  );
}

function Switch({ label, isOn, set }: { label: string; isOn: boolean; set(isOn: boolean): void }): JSX.Element {
  return (
    <label class="quiet">
      <input type="checkbox" checked={isOn} onChange={(event) => set(event.currentTarget.checked)} /> {label}
    </label>
  );
}

/** First has the line drawn, and then brings it into view. */
function useJump(jump: Jump | null, line: Line | undefined, draw: () => void, view: Window): void {
  const drawnFor = useRef<Jump | null>(null);
  const arrivedFor = useRef<Jump | null>(null);
  useLayoutEffect(() => {
    if (!line || arrivedFor.current === jump) return;
    if (drawnFor.current !== jump) {
      drawnFor.current = jump;
      return draw();
    }
    arrivedFor.current = jump;
    const element = view.scroller.current?.querySelector<HTMLElement>(`[data-key="${line.key}"]`);
    element?.scrollIntoView({ block: "center" });
    element?.focus({ preventScroll: true });
  });
}

/** Gives what shows more lines above, after fetching them if it must. */
function useEarlier(view: Window, loadEarlier: Props["loadEarlier"]): () => Promise<void> {
  const [isDue, setDue] = useState(false);
  useLayoutEffect(() => {
    if (!isDue) return;
    setDue(false);
    view.show(view.first - STEP, view.end - view.first + 2 * STEP);
  });
  return async () => {
    view.show(view.first, view.end - view.first + STEP);
    if (view.first < STEP) await loadEarlier?.();
    setDue(true);
  };
}
