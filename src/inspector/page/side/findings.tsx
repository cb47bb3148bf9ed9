// What went wrong: the verdict on a case, and the findings.

import type { JSX } from "preact";
import { CallInput } from "../call_input.tsx";
import type { CaseSummary, Finding } from "../data/types.ts";
import { Badge, Facts, OutcomeBadge, ShowInTimeline } from "../parts.tsx";

interface Props {
  findings: Finding[];
  run: CaseSummary | null;
  /** The client can no longer change them. */
  isFinal: boolean;
  jumpTo(id: string): void;
}

export function Findings({ findings, run, isFinal, jumpTo }: Props): JSX.Element {
  return (
    <section id="findings" class="pane scrolls" aria-label="Findings" tabIndex={-1}>
      <h3>{isFinal ? "Findings" : "Findings, if the client stopped now"}</h3>
      {run && <CaseCard run={run} />}
      {findings.map((finding) => (
        <FindingCard
          key={`${finding.rule} ${finding.anchor} ${finding.events_around} ${finding.message}`}
          finding={finding}
          jumpTo={jumpTo}
        />
      ))}
      {findings.length === 0 && !run && <p class="quiet">None.</p>}
    </section>
  );
}

function CaseCard({ run }: { run: CaseSummary }): JSX.Element {
  return (
    <article class="card" aria-label="The case">
      <div class="row">
        <strong class="grows">The case</strong>
        <OutcomeBadge outcome={run.outcome} />
      </div>
      <p>{run.about}</p>
      <div class="calls">
        {run.calls.map(({ answer, tool, input }, index) => (
          <section key={index} aria-label={`${answer} call`}>
            <Badge tone={answer === "allowed" ? "bad" : "quiet"}>{answer}</Badge> <strong>{tool}</strong>
            <CallInput input={input} />
          </section>
        ))}
      </div>
      <Facts
        facts={{
          [run.outcome === "not_tested" ? "Why" : "Client"]: run.symptom,
          "Rests on a guess": run.guess,
          Fix: run.fix,
          Replay: run.replay && <code class="replay">{run.replay}</code>,
        }}
      />
      {run.output && (
        <details>
          <summary>The end of the client's output</summary>
          <pre>{run.output}</pre>
        </details>
      )}
    </article>
  );
}

function FindingCard({ finding, jumpTo }: { finding: Finding } & Pick<Props, "jumpTo">): JSX.Element {
  const { rule, severity, message, fix, guess, anchor, session_id, events_around } = finding;
  return (
    <article class="card" aria-label={rule}>
      <div class="row wraps">
        <Badge tone={severity === "error" ? "bad" : "wait"}>{severity}</Badge>
        <strong class="grows">{rule}</strong>
        {anchor && <ShowInTimeline jump={() => jumpTo(anchor)} />}
      </div>
      <p>{message}</p>
      {events_around.length > 0 && (
        <>
          <p class="quiet">The session {session_id} was deleted. These were its events at that point:</p>
          <pre>{events_around.join("\n")}</pre>
        </>
      )}
      {guess && <p class="quiet">This rests on a guess. {guess}</p>}
      <p class="quiet">{fix}</p>
    </article>
  );
}
