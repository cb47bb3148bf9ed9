// What all controls share: drafts, one action for one press, and a refusal beside the control.

import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { Refusal, type Target } from "../data/source.ts";

/** What can be done to the open session. */
export interface Remote {
  target: Target;
  /** False while the page may be out of date. */
  isReady: boolean;
  send(event: object): Promise<void>;
  release(hold: string): Promise<void>;
}

/** It belongs to its session, and outlasts a reload. */
export function useDraft({ path, createdAt }: Target, name: string): [string, (text: string) => void] {
  const key = `${path} ${createdAt} ${name}`;
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  function change(next: string): void {
    setText(next);
    sessionStorage.removeItem(key);
    try {
      if (next) sessionStorage.setItem(key, next);
    } catch {
      // The browser stores only a few MB. A larger draft can still be sent, and only a reload loses it.
    }
  }
  return [text, change];
}

export type Attempt = { stage: "none" | "under_way" | "done" } | { stage: "refused"; why: string };

export interface Attempts {
  latest: Attempt;
  run(action: () => Promise<void>): Promise<void>;
  forgetRefusal(): void;
}

export function useAttempts(): Attempts {
  const [attempt, setAttempt] = useState<Attempt>({ stage: "none" });
  // The state changes only at the next drawing, and a second press can come sooner.
  const isUnderWay = useRef(false);
  async function run(action: () => Promise<void>): Promise<void> {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    setAttempt({ stage: "under_way" });
    try {
      await action();
      setAttempt({ stage: "done" });
    } catch (error) {
      const why = error instanceof Refusal ? error.message : "The server did not answer. It may still have got this.";
      setAttempt({ stage: "refused", why });
    }
    isUnderWay.current = false;
  }
  const forgetRefusal = (): void => setAttempt((last) => (last.stage === "refused" ? { stage: "none" } : last));
  return { latest: attempt, run, forgetRefusal };
}

interface ButtonProps {
  kind?: "allow" | "deny";
  /** Unlike `disabled`, this lets it keep the focus. */
  isOff: boolean;
  onPress(): void;
  children: ComponentChildren;
}

/** Neither the second click of a double click nor a key that is held down presses it. */
export function Button({ kind, isOff, onPress, children }: ButtonProps): JSX.Element {
  return (
    <button
      type="button"
      class={kind}
      aria-disabled={isOff}
      onClick={({ detail: clicks }) => isOff || clicks > 1 || onPress()}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
    >
      {children}
    </button>
  );
}

/** It has a line to itself even when it is empty, so that nothing below it moves. */
export function Outcome({ attempt, otherwise }: { attempt: Attempt; otherwise: string }): JSX.Element {
  const isRefused = attempt.stage === "refused";
  return (
    <p class={`outcome ${isRefused ? "bad" : "quiet one-line"}`} role={isRefused ? "alert" : "status"}>
      {isRefused ? attempt.why : otherwise}
    </p>
  );
}
