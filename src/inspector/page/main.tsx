// Starts the page, on a server or from a saved file.

import "./styles/base.css";
import "./styles/frame.css";
import "./styles/timeline.css";
import "./styles/narrow.css";
import { render } from "preact";
import { App } from "./app.tsx";
import { liveSource } from "./data/live.ts";
import { savedSource } from "./data/saved.ts";
import type { WorkspaceList } from "./data/types.ts";
import { keepTheFocus } from "./focus.ts";

/** A saved page is opened to see what failed, or to see its one workspace. */
function openTheFirst({ data }: WorkspaceList): void {
  const [first] = data;
  const session = first?.sessions[0];
  const hasFailed = first?.case ? first.case.outcome === "failed" : Boolean(first?.errors || session?.errors);
  if (!first || location.hash || !(hasFailed || data.length === 1)) return;
  location.replace(session ? `#${first.id}/${session.id}` : `#${first.id}`);
}

function focusTheFilterOnSlash(event: KeyboardEvent): void {
  if (event.key !== "/" || (event.target as Element).matches("input, textarea")) return;
  event.preventDefault();
  document.getElementById("filter")?.focus();
}

const source = savedSource() ?? liveSource;
if (source.saved) openTheFirst(source.saved.list);
addEventListener("keydown", focusTheFilterOnSlash);
keepTheFocus();
render(<App source={source} />, document.body);
