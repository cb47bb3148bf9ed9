// Small pieces that several views share. All text goes in as text, and nothing is ever parsed as markup.

import type { ComponentChildren, JSX } from "preact";
import type { CaseSummary, FindingCounts, SessionSummary } from "./data/types.ts";
import { counted } from "./words.ts";

export type Tone = "quiet" | "good" | "busy" | "wait" | "bad";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function StatusBadge({ session }: { session: SessionSummary }): JSX.Element {
  if (session.is_deleted) return <Badge tone="quiet">deleted</Badge>;
  if (session.status === "terminated") return <Badge tone="quiet">terminated</Badge>;
  if (session.waiting > 0) return <Badge tone="wait">{session.waiting} waiting</Badge>;
  return <Badge tone={session.status === "idle" ? "quiet" : "busy"}>{session.status}</Badge>;
}

export function FindingsBadges({ counts }: { counts: FindingCounts }): JSX.Element {
  return (
    <>
      {counts.errors > 0 && <Badge tone="bad">{counted(counts.errors, "error")}</Badge>}
      {counts.warnings > 0 && <Badge tone="wait">{counted(counts.warnings, "warning")}</Badge>}
    </>
  );
}

const OUTCOME_TONES: Record<CaseSummary["outcome"], Tone> = { passed: "good", not_tested: "wait", failed: "bad" };

export function OutcomeBadge({ outcome }: Pick<CaseSummary, "outcome">): JSX.Element {
  return <Badge tone={OUTCOME_TONES[outcome]}>{outcome.replace("_", " ")}</Badge>;
}

export function ShowInTimeline({ jump }: { jump(): void }): JSX.Element {
  return (
    <button type="button" class="link" onClick={jump}>
      Show in timeline
    </button>
  );
}

/** Leaves out those that are empty. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element {
  const known = Object.entries(facts).filter(([, fact]) => fact);
  return (
    <dl>
      {known.map(([name, fact]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{fact}</dd>
        </div>
      ))}
    </dl>
  );
}
