// What went wrong: the verdict on a case, and the findings.

import type { JSX } from "preact";
import type { CaseSummary, Finding } from "../data/types.ts";
import { Badge, Facts, OutcomeBadge, ShowInTimeline } from "../parts.tsx";

interface Props {
  findings: Finding[];
  run: CaseSummary | null;
  isSaved: boolean;
  jumpTo(id: string): void;
}

export function Findings({ findings, run, isSaved, jumpTo }: Props): JSX.Element {
  return (
    <section id="findings" class="pane scrolls" aria-label="Findings" tabIndex={-1}>
      <h3>{isSaved ? "Findings" : "Findings, if the client stopped now"}</h3>
      {run && <CaseCard run={run} />}
      {findings.map((finding) => (
        <FindingCard key={`${finding.rule} ${finding.anchor} ${finding.message}`} finding={finding} jumpTo={jumpTo} />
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
      <Facts
        facts={{
          [run.outcome === "not_tested" ? "Why" : "Client"]: run.symptom,
          "Rests on a guess": run.guess,
          Fix: run.fix,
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
  const { rule, severity, message, fix, guess, anchor } = finding;
  return (
    <article class="card" aria-label={rule}>
      <div class="row wraps">
        <Badge tone={severity === "error" ? "bad" : "wait"}>{severity}</Badge>
        <strong class="grows">{rule}</strong>
        {anchor && <ShowInTimeline jump={() => jumpTo(anchor)} />}
      </div>
      <p>{message}</p>
      {guess && <p class="quiet">This rests on a guess. {guess}</p>}
      <p class="quiet">{fix}</p>
    </article>
  );
}
