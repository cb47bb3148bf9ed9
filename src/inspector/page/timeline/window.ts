// Which lines are drawn, and where they are scrolled to. A long timeline is never drawn whole.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Place } from "../data/timeline.ts";
import type { Line } from "./lines.ts";

/** How many lines are drawn at first, and added at a time. */
export const STEP = 150;
const NEAR_THE_END_PX = 8;

export interface Window {
  scroller: RefObject<HTMLDivElement | null>;
  /** The indexes of the first line that is drawn, and of the one after the last. */
  first: number;
  end: number;
  isFollowing: boolean;
  /** Draws these lines, and leaves what is in view where it is. */
  show(first: number, count: number): void;
  follow(): void;
  /** Also when a line unfolds, since that can take the end out of view. */
  onScroll(): void;
}

export function useWindow(lines: Line[], place: Place): Window {
  const scroller = useRef<HTMLDivElement>(null);
  const [range, setRange] = useState(place.range);
  const anchor = useRef<{ line: HTMLElement; top: number } | null>(null);
  place.range = range;
  const first = range ? indexAt(lines, range.from) : Math.max(0, lines.length - STEP);
  const end = Math.min(lines.length, first + (range?.count ?? STEP));

  useLayoutEffect(() => {
    if (scroller.current) scroller.current.scrollTop = place.scrollTop;
  }, [place]);

  useLayoutEffect(() => {
    if (!scroller.current) return;
    if (!range) scroller.current.scrollTop = scroller.current.scrollHeight;
    else if (anchor.current?.line.isConnected) {
      scroller.current.scrollTop += anchor.current.line.getBoundingClientRect().top - anchor.current.top;
    }
    anchor.current = null;
  });

  function show(from: number, count: number): void {
    // The first line also has the date, which it loses to a line above it.
    const line = scroller.current?.querySelector<HTMLElement>(".line > div");
    anchor.current = line ? { line, top: line.getBoundingClientRect().top } : null;
    setRange({ from: lines[Math.max(0, from)]?.at ?? 0, count });
  }

  function onScroll(): void {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    place.scrollTop = scrollTop;
    const isAtTheEnd = end === lines.length && scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX;
    if (isAtTheEnd) setRange(null);
    else if (!range) show(first, 2 * STEP);
  }

  return { scroller, first, end, isFollowing: !range, show, follow: () => setRange(null), onScroll };
}

function indexAt(lines: Line[], time: number): number {
  const index = lines.findIndex((line) => line.at >= time);
  return index < 0 ? lines.length : index;
}
