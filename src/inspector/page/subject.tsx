// The view of one session, or of a workspace as a whole.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type OpenTimeline, useTimeline } from "./data/polling.ts";
import { isNotFound, Refusal, type Source } from "./data/source.ts";
import type { Timeline } from "./data/timeline.ts";
import type { WorkspaceSummary } from "./data/types.ts";
import { Badge, StatusBadge } from "./parts.tsx";
import { LIST } from "./route.ts";
import { Compose } from "./side/compose.tsx";
import type { Remote } from "./side/controls.tsx";
import { Findings } from "./side/findings.tsx";
import { Waiting } from "./side/waiting.tsx";
import { type Jump, TimelinePane } from "./timeline/timeline.tsx";

type Pane = "waiting" | "findings" | "timeline";

interface Props {
  source: Source;
  path: string;
  /** Unknown if the list lacks it. */
  workspace?: WorkspaceSummary;
  isConnected: boolean;
}

export function Subject(props: Props): JSX.Element {
  const open = useTimeline(props.source, props.path);
  if (open.timeline) return <Loaded key={open.timeline.createdAt} {...props} {...open} timeline={open.timeline} />;
  return (
    <main class="plain" tabIndex={-1}>
      <BackLink />
      <p role="status">{open.problem ? whyNotCurrent(open.problem, props.isConnected) : "Loading…"}</p>
    </main>
  );
}

function BackLink(): JSX.Element {
  return (
    <a class="back" href={LIST}>
      ‹ Sessions
    </a>
  );
}

function whyNotCurrent(problem: Error, isConnected: boolean): string {
  if (!isConnected || !(problem instanceof Refusal)) return "This may be out of date.";
  return isNotFound(problem) ? "This was deleted, or its workspace was reset." : problem.message;
}

function remoteFor({ source, timeline, problem, isConnected }: Props & OpenTimeline): Remote | null {
  const { actions } = source;
  if (!actions || !timeline?.state.session || timeline.hasEnded()) return null;
  return {
    target: timeline,
    isReady: isConnected && !problem,
    send: (event) => actions.send(timeline, event),
    release: (hold) => actions.release(timeline, hold),
  };
}

function Loaded(props: Props & OpenTimeline & { timeline: Timeline }): JSX.Element {
  const { source, timeline, workspace, problem, loadEarlier } = props;
  const { session, waiting, holds } = timeline.state;
  const counts = { waiting: waiting.length + holds.length, findings: timeline.findings.length };
  const hasErrors = timeline.findings.some(({ severity }) => severity === "error");
  const run = workspace?.case ?? null;
  const remote = remoteFor(props);
  // A narrow screen shows one pane at a time.
  const [pane, setPane] = useState<Pane>(counts.waiting ? "waiting" : counts.findings || run ? "findings" : "timeline");
  const [jump, setJump] = useState<Jump | null>(null);
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    if (!document.activeElement?.matches("input")) heading.current?.focus();
  }, []);

  function goTo(next: Pane): void {
    setPane(next);
    requestAnimationFrame(() => document.getElementById(next)?.focus());
  }

  async function jumpTo(id: string): Promise<void> {
    setPane("timeline");
    let loadedFrom: number | null = null;
    while (timeline.start !== loadedFrom && !timeline.hasRow(id)) {
      loadedFrom = timeline.start;
      await loadEarlier();
    }
    setJump({ id });
  }

  const tab = (own: Pane, label: string, count?: number): JSX.Element => (
    <button type="button" aria-current={pane === own} onClick={() => goTo(own)}>
      {label} {!!count && <Badge tone={own === "findings" && hasErrors ? "bad" : "wait"}>{count}</Badge>}
    </button>
  );
  const about = [workspace?.label, session?.agent, session?.id].filter(Boolean).join(" · ");
  return (
    <main class="subject" data-pane={pane} tabIndex={-1}>
      <div id="heading">
        <div class="row">
          <BackLink />
          <h2 class="one-line" tabIndex={-1} ref={heading}>
            {session ? session.title || session.agent : "All requests of the workspace"}
          </h2>
          {session && (timeline.isGone ? <Badge tone="quiet">gone</Badge> : <StatusBadge session={session} />)}
        </div>
        <p class={problem ? "one-line bad" : "one-line quiet"} role="status">
          {problem ? whyNotCurrent(problem, props.isConnected) : about}{" "}
          {timeline.isGone && workspace && <a href={`#${workspace.id}`}>See the workspace's findings.</a>}
        </p>
      </div>
      <div class="tabs">
        {session && tab("waiting", "Waiting", counts.waiting)}
        {tab("findings", "Findings", counts.findings)}
        {tab("timeline", "Timeline")}
      </div>
      {remote && <Compose remote={remote} state={timeline.state} />}
      <div class="side">
        {session && <Waiting timeline={timeline} remote={remote} jumpTo={jumpTo} />}
        <Findings
          findings={timeline.findings}
          run={run}
          isFinal={source.saved !== null || timeline.hasEnded()}
          jumpTo={jumpTo}
        />
      </div>
      <TimelinePane timeline={timeline} jump={jump} loadEarlier={source.saved ? null : loadEarlier} />
    </main>
  );
}
