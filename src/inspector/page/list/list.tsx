// The workspaces and their sessions.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { SessionSummary, WorkspaceList, WorkspaceSummary } from "../data/types.ts";
import { FindingsBadges, OutcomeBadge, StatusBadge } from "../parts.tsx";
import { counted } from "../words.ts";
import { inKnownOrder } from "./order.ts";

interface Props {
  list: WorkspaceList | null;
  path: string;
  filter: string;
  setFilter(filter: string): void;
}

export function List({ list, path, filter, setFilter }: Props): JSX.Element {
  const [isPointedAt, setPointedAt] = useState(false);
  const drawn = useRef<WorkspaceSummary[]>([]);
  drawn.current = isPointedAt ? inKnownOrder(list?.data ?? [], drawn.current) : (list?.data ?? []);
  const byLabel = Map.groupBy(drawn.current, ({ label }) => label);
  const hasNamesake = ({ label }: WorkspaceSummary): boolean => byLabel.get(label)?.length !== 1;
  return (
    <nav aria-label="Sessions" tabIndex={-1}>
      <input
        id="filter"
        type="search"
        aria-label="Filter"
        aria-keyshortcuts="/"
        placeholder="Filter by test, agent or state"
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <div class="scrolls" onPointerEnter={() => setPointedAt(true)} onPointerLeave={() => setPointedAt(false)}>
        {drawn.current.map((workspace) => (
          <Workspace key={workspace.id} workspace={workspace} path={path} showsId={hasNamesake(workspace)} />
        ))}
        {list?.data.length === 0 && <p class="quiet">{filter ? "Nothing matches." : "No client has connected."}</p>}
        {!!list?.more && <p class="quiet">And {counted(list.more, "more workspace")}. Filter to find one.</p>}
      </div>
      {list?.fixtures_problem && (
        <pre
          class="bad"
          role="alert"
        >{`The server keeps the old fixtures, because it cannot load the new ones:\n${list.fixtures_problem}`}</pre>
      )}
    </nav>
  );
}

interface WorkspaceProps {
  workspace: WorkspaceSummary;
  path: string;
  showsId: boolean;
}

function Workspace({ workspace, path, showsId }: WorkspaceProps): JSX.Element {
  const { id, label, sessions, more } = workspace;
  return (
    <section aria-label={label}>
      <a class="workspace row" href={`#${id}`} title={id} aria-current={path === id ? "page" : undefined}>
        <span class="grows">{showsId ? `${label} (${id.slice(-4)})` : label}</span>
        {workspace.case ? <OutcomeBadge outcome={workspace.case.outcome} /> : <FindingsBadges counts={workspace} />}
      </a>
      {sessions.map((session) => (
        <Session key={session.id} session={session} own={`${id}/${session.id}`} path={path} />
      ))}
      {more > 0 && <p class="quiet">And {counted(more, "more session")}.</p>}
    </section>
  );
}

function Session({ session, own, path }: { session: SessionSummary; own: string; path: string }): JSX.Element {
  return (
    <a class="session" href={`#${own}`} aria-current={path === own ? "page" : undefined}>
      <span class="row">
        <strong class="grows one-line">{session.title || session.agent}</strong>
        <StatusBadge session={session} />
      </span>
      <span class="row">
        <code class="grows one-line quiet">{session.id}</code>
        <FindingsBadges counts={session} />
      </span>
    </a>
  );
}
