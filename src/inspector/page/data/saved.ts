// The page's own file as a source.

import { parse } from "./json.ts";
import { Refusal, type Source } from "./source.ts";
import type { FindingCounts, SessionSummary, TimelineAnswer, WorkspaceList, WorkspaceSummary } from "./types.ts";

function readBlock<T>(id: string): T | null {
  const text = document.getElementById(id)?.textContent;
  return text ? parse<T>(text) : null;
}

/** Null unless this page was saved. */
export function savedSource(): Source | null {
  const contents = readBlock<{ conclusion: string; workspaces: WorkspaceSummary[] }>("contents");
  if (!contents) return null;
  const list: WorkspaceList = { data: contents.workspaces, more: 0, fixtures_problem: null, version: "" };
  return {
    async list(filter): Promise<WorkspaceList> {
      return { ...list, data: list.data.flatMap((workspace) => filtered(workspace, filter)), version: `"${filter}"` };
    },
    async timeline(path): Promise<TimelineAnswer> {
      const timeline = readBlock<TimelineAnswer>(`timeline/${path}`);
      if (!timeline) throw new Refusal(413, "This timeline was left out, to keep the file small.");
      return timeline;
    },
    actions: null,
    saved: { conclusion: contents.conclusion, list },
  };
}

/** As the server filters. */
function filtered(workspace: WorkspaceSummary, filter: string): WorkspaceSummary[] {
  const words = filter.toLowerCase().split(/\s+/);
  const hasEachWord = (text: string): boolean => {
    const line = `${workspace.label} ${workspace.case?.outcome.replace("_", " ") ?? ""} ${text}`.toLowerCase();
    return words.every((word) => line.includes(word));
  };
  const sessions = workspace.sessions.filter((session) => hasEachWord(searchedText(session)));
  return sessions.length > 0 || hasEachWord(wordsOfFindings(workspace)) ? [{ ...workspace, sessions }] : [];
}

function searchedText(session: SessionSummary): string {
  const { id, title, agent, status, is_deleted, waiting } = session;
  return [id, title, agent, is_deleted ? "deleted" : status, waiting ? "waiting" : "", wordsOfFindings(session)].join(
    " ",
  );
}

function wordsOfFindings({ errors, warnings }: FindingCounts): string {
  return `${errors ? "errors" : ""} ${warnings ? "warnings" : ""}`;
}
