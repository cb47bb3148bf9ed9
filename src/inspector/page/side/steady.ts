// Keeps a click from landing on another control than the one that it was meant for.

import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

/** Longer than a double click. */
const SETTLING_MS = 500;
const LINGERING_MS = 1500;
const LINGERING_WITH_A_REFUSAL_MS = 10_000;

export interface Entry<T> {
  item: T;
  /** Set once it is no longer among the items. */
  overSince: number | null;
}

/**
 * The items in the order in which they came. One that is over keeps its place for a moment, and for as long as the
 * pointer is in the pane.
 */
export function useSteadyList<T extends { key: string }>(items: T[], pane: RefObject<HTMLElement | null>): Entry<T>[] {
  const entries = useRef(new Map<string, Entry<T>>()).current;
  const [, setSweptAt] = useState(0);
  const current = new Set(items.map(({ key }) => key));
  for (const [key, entry] of entries) if (!current.has(key)) entry.overSince ??= Date.now();
  for (const item of items) entries.set(item.key, { item, overSince: null });

  useEffect(() => {
    const sweep = setInterval(() => {
      if (!pane.current || pane.current.matches(":hover")) return;
      const lingeringMs = pane.current.querySelector("[role=alert]") ? LINGERING_WITH_A_REFUSAL_MS : LINGERING_MS;
      for (const [key, { overSince }] of entries) {
        if (overSince === null || Date.now() - overSince < lingeringMs) continue;
        entries.delete(key);
        setSweptAt(Date.now());
      }
    }, SETTLING_MS);
    return () => clearInterval(sweep);
  }, [entries, pane]);
  return [...entries.values()];
}

/** Scrolls to the next card that waits, when answered ones hide it. Gives how often it has scrolled. */
export function useNextInView(entries: Entry<{ key: string }>[], pane: RefObject<HTMLElement | null>): number {
  const [scrolls, setScrolls] = useState(0);
  const waiting = entries.filter(({ overSince }) => overSince === null);
  useLayoutEffect(() => {
    if (!pane.current) return;
    const { top, bottom } = pane.current.getBoundingClientRect();
    const cards = waiting.flatMap(({ item }) => document.getElementById(item.key)?.getBoundingClientRect() ?? []);
    const next = cards.find((card) => card.bottom > top) ?? cards[0];
    if (!next || cards.some((card) => card.top >= top - 1 && card.bottom <= bottom + 1)) return;
    // To its start, so that a long command is read from its first line.
    pane.current.scrollTop += next.top - top;
    setScrolls((count) => count + 1);
  }, [waiting[0]?.item.key, entries.length - waiting.length]);
  return scrolls;
}

/** False just after a card has appeared or has moved to another place. */
export function useHasSettled(place: string): boolean {
  const [settledIn, setSettledIn] = useState<string | null>(null);
  useEffect(() => {
    const timer = setTimeout(() => setSettledIn(place), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [place]);
  return settledIn === place;
}
