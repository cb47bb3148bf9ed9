// Everything from the server is added as text nodes, never parsed as markup.

const POLL_MS = 400;
const SOURCES = {
  toolset_default: "the toolset's default",
  default_config: "default_config",
  configs: "its entry in configs",
  custom_tool: "the custom tool",
};

const byId = (id) => document.getElementById(id);
let position = null;

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

const badge = (tone, text = tone) => element("span", { class: `badge ${tone}` }, text);
const statusBadge = ({ waiting, status }) => (waiting ? badge("waiting", `${waiting} waiting`) : badge(status));
const spread = (...children) => element("div", { class: "row spread" }, ...children);
const note = (text) => element("p", { class: "quiet" }, text);

// Leaves unchanged rows alone, so that focus and half-typed text survive a refresh.
function reconcile(parent, items, build) {
  const existing = new Map([...parent.children].map((node) => [node.signature, node]));
  const nodes = items.map((item) => {
    const signature = JSON.stringify(item);
    const node = existing.get(signature) ?? Object.assign(build(item), { signature });
    existing.delete(signature);
    return node;
  });
  const focused = document.activeElement;
  const wanted = new Set(nodes);
  for (const node of [...parent.children]) if (!wanted.has(node)) node.remove();
  nodes.forEach((node, index) => parent.children[index] === node || parent.insertBefore(node, parent.children[index] ?? null));
  if (document.activeElement !== focused) (focused.isConnected ? focused : document.querySelector("main")).focus();
}

async function request(path, options) {
  const response = await fetch(path, options);
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error.message), { status: response.status });
  return body;
}

const sessionPath = () => `workspaces/${location.hash.slice(1).replace(/[^\w/]/g, "")}`;

async function send(event) {
  byId("problem").hidden = true;
  try {
    await request(sessionPath(), { method: "POST", body: JSON.stringify({ events: [event] }) });
    return true;
  } catch (error) {
    Object.assign(byId("problem"), { hidden: false, textContent: error.message });
    return false;
  }
}

function navigationRow({ heading, text, session, href, current }) {
  if (heading) return element("h2", { title: text }, heading);
  if (!session) return note(text);
  const name = element("strong", {}, session.title || session.agent);
  const id = element("code", { class: "quiet" }, session.id);
  return element("a", { href, "aria-current": current && "page" }, spread(name, statusBadge(session)), id);
}

function showWorkspaces({ data, more }) {
  const rows = data.flatMap((workspace) => [
    { heading: `Workspace of ${workspace.label}`, text: workspace.id },
    ...workspace.sessions.map((session) => {
      const href = `#${workspace.id}/${session.id}`;
      return { session, href, current: href === location.hash };
    }),
    ...(workspace.sessions.length ? [] : [{ text: "No sessions." }]),
    ...(workspace.more ? [{ text: `And ${workspace.more} more sessions.` }] : []),
  ]);
  if (more) rows.push({ text: `And ${more} more workspaces.` });
  reconcile(byId("workspaces"), rows.length ? rows : [{ heading: "No client has connected yet" }], navigationRow);
}

function answerForm(call) {
  const confirmation = { type: "user.tool_confirmation", tool_use_id: call.event_id };
  const allow = element("button", { type: "button", class: "allow" }, "Allow");
  const reason = element("input", { "aria-label": "Reason for denying", placeholder: "Reason for denying (optional)" });
  const form = element("form", { class: "row" }, allow, reason, element("button", { class: "deny" }, "Deny"));
  allow.onclick = () => send({ ...confirmation, result: "allow" });
  form.onsubmit = (submit) => {
    submit.preventDefault();
    send({ ...confirmation, result: "deny", deny_message: reason.value || undefined });
  };
  return form;
}

function callCard(call) {
  const facts = {
    Policy: call.policy ? `${call.policy}, from ${SOURCES[call.source]}` : "none",
    Verdict: call.verdict && call.verdict + (call.reason_code ? ` (${call.reason_code})` : ""),
    Why: call.reason,
    "Waits for": call.waiting_for,
  };
  const rows = Object.entries(facts).flatMap(([name, fact]) => fact && [element("dt", {}, name), element("dd", {}, fact)]);
  return element(
    "article",
    { class: call.waiting_for ? "card waits" : "card", "aria-label": `${call.tool} call` },
    spread(element("strong", { title: call.event_id }, call.tool), badge(call.state)),
    element("pre", {}, JSON.stringify(call.input, null, JSON.stringify(call.input).length > 60 ? 2 : 0)),
    element("dl", {}, ...rows),
    call.waiting_for === "user.tool_confirmation" && answerForm(call),
  );
}

function findingCard({ rule, severity, message, fix }) {
  const heading = spread(element("strong", {}, rule), badge(severity));
  return element("article", { class: "card" }, heading, element("p", {}, message), note(fix));
}

function eventRow(event) {
  const text = Array.isArray(event.content) && event.content.map((block) => block?.text ?? `[${block?.type}]`).join("\n");
  const call = event.name && `${event.name} ${JSON.stringify(event.input)}`;
  const gist = String(text || call || event.stop_reason?.type || event.error?.message || event.result || "");
  const summary = element(
    "summary",
    {},
    element("time", {}, String(event.processed_at).slice(11, 19)),
    element("code", {}, event.type),
    gist && element("span", {}, gist.length > 300 ? `${gist.slice(0, 300)}…` : gist),
  );
  const isMinor = /^(span\.|session\.usage|session\.thread_status_)/.test(event.type);
  return element("li", { class: isMinor && "minor" }, element("details", {}, summary, element("pre", {}, JSON.stringify(event, null, 2))));
}

function showSession({ session, events, start, next, calls, findings }) {
  const timeline = byId("timeline");
  const isAtEnd = timeline.scrollHeight - timeline.scrollTop - timeline.clientHeight < 20;
  if (position === null) {
    timeline.replaceChildren();
    byId("earlier").hidden = start === 0;
  }
  position = next;
  timeline.append(...events.map(eventRow));
  if (isAtEnd) timeline.scrollTop = timeline.scrollHeight;
  reconcile(byId("heading"), [session], ({ title, agent, id }) =>
    element("div", {}, element("div", { class: "row" }, element("h2", {}, title || agent), statusBadge(session)), note(`${agent} · ${id}`)),
  );
  const waiting = calls.filter((call) => call.waiting_for).reverse();
  reconcile(byId("calls"), [...waiting, ...calls.filter((call) => !call.waiting_for)], callCard);
  reconcile(byId("findings"), findings, findingCard);
}

async function refreshSession() {
  const [hash, from] = [location.hash, position];
  if (!hash) return;
  try {
    const details = await request(sessionPath() + (from === null ? "" : `?from=${from}`));
    // Another refresh, or another session, may have overtaken this one.
    if (hash !== location.hash || from !== position) return;
    [byId("empty").hidden, byId("session").hidden] = [true, false];
    showSession(details);
  } catch (error) {
    if (!error.status) throw error;
    [byId("empty").hidden, byId("session").hidden, position] = [false, true, null];
    byId("empty").textContent = "This session was deleted, or its workspace was reset.";
  }
}

async function refresh() {
  try {
    showWorkspaces(await request("workspaces"));
    await refreshSession();
    byId("connection").textContent = "";
  } catch {
    byId("connection").textContent = "The server does not answer. After a restart, open the new URL from its log.";
  }
}

onhashchange = () => {
  position = null;
  byId("problem").hidden = true;
  document.querySelector("main").focus();
  refresh();
};
byId("everything").onchange = ({ target }) => byId("timeline").classList.toggle("everything", target.checked);
byId("interrupt").onclick = () => send({ type: "user.interrupt" });
byId("compose").onsubmit = async (submit) => {
  submit.preventDefault();
  if (await send({ type: "user.message", content: [{ type: "text", text: byId("message").value }] })) byId("message").value = "";
};

for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
