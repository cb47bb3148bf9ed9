// Keeps a click from landing on another control than the one that it was meant for.

import type { RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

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
        // The focus must not fall out of the page, nor onto the next call's button.
        if (document.getElementById(key)?.contains(document.activeElement)) pane.current.focus({ preventScroll: true });
        entries.delete(key);
        setSweptAt(Date.now());
      }
    }, SETTLING_MS);
    return () => clearInterval(sweep);
  }, [entries, pane]);
  return [...entries.values()];
}

/** False just after a card has appeared or has moved to another place. */
export function useHasSettled(place: number): boolean {
  const [settledIn, setSettledIn] = useState<number | null>(null);
  useEffect(() => {
    const timer = setTimeout(() => setSettledIn(place), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [place]);
  return settledIn === place;
}
