// The frame of the page: its header, the list, and what is open.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Connection, useList } from "./data/polling.ts";
import type { Source } from "./data/source.ts";
import { List } from "./list/list.tsx";
import { LIST, usePath } from "./route.ts";
import { Subject } from "./subject.tsx";

const TROUBLES: Record<Connection, string> = {
  live: "",
  stalled: "The server has stopped answering. What you see may be out of date.",
  unreachable: "The server cannot be reached. What you see may be out of date.",
  restarted: "The server was restarted. Open the new URL from its log.",
};

export function App({ source }: { source: Source }): JSX.Element {
  const path = usePath();
  const [filter, setFilter] = useState("");
  const { list, connection } = useList(source, filter);
  const workspace = (source.saved?.list ?? list)?.data.find(({ id }) => id === path.split("/")[0]);
  return (
    <div class={path ? "app has-subject" : "app"}>
      <header>
        <h1>
          <a href={LIST}>
            agents-mock <span class="quiet">{source.saved ? "saved page" : "inspector"}</span>
          </a>
        </h1>
        <p id="connection" class="bad" role="alert">
          {TROUBLES[connection]}
        </p>
      </header>
      <List list={list} path={path} filter={filter} setFilter={setFilter} />
      {path ? (
        <Subject key={path} source={source} path={path} workspace={workspace} isConnected={connection === "live"} />
      ) : (
        <main class="plain overview" tabIndex={-1}>
          {source.saved ? (
            <pre>{source.saved.conclusion}</pre>
          ) : (
            <p class="quiet">Choose a session. Those that wait, run or fail come first.</p>
          )}
        </main>
      )}
    </div>
  );
}
