import assert from "node:assert/strict";
import * as runner from "node:test";
import Anthropic, { toFile } from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import { useAgentsMock } from "../../npm/src/index.js";

const mock = useAgentsMock(runner);
const options = { timeout: 30_000 };
const go = { type: "user.message", content: [{ type: "text", text: "go" }] };

async function createSession(tools, config) {
  const { beta } = new Anthropic();
  const agent = await beta.agents.create({ name: "Ops", model: "claude-opus-5-5", tools });
  const environment = await beta.environments.create({ name: "test", config });
  const session = await beta.sessions.create({ agent: agent.id, environment_id: environment.id });
  return { beta, session, send: (...events) => beta.sessions.events.send(session.id, { events }) };
}

const toolset = (type) => ({ type: "agent_toolset_20260401", default_config: { permission_policy: { type } } });
const confirm = (tool_use_id, result) => ({ type: "user.tool_confirmation", tool_use_id, result });

runner.test("a call pauses, is confirmed once, and runs", options, async () => {
  await mock().scenario({ steps: [{ calls: [{ tool: "bash", result: "listed" }] }] });
  mock().allow("duplicate_answer");
  const { beta, session, send } = await createSession([toolset("always_ask")]);
  const stream = await beta.sessions.events.stream(session.id);
  await send(go);
  const seen = [];
  for await (const event of stream) {
    if (event.type === "agent.tool_result") seen.push(event.content[0].text);
    if (event.type !== "session.status_idle") continue;
    seen.push(event.stop_reason.type);
    if (event.stop_reason.type === "end_turn") break;
    await send(confirm(event.stop_reason.event_ids[0], "allow"));
    await assert.rejects(send(confirm(event.stop_reason.event_ids[0], "allow")), Anthropic.BadRequestError);
  }
  assert.deepEqual(seen, ["requires_action", "listed", "end_turn"]);
});

runner.test("the work poller finishes an allowed, a confirmed and a denied call", options, async () => {
  const pins = { allowed: "allow", confirmed: "ask", denied: "ask" };
  const calls = Object.entries(pins).map(([command, auto]) => ({ tool: "bash", input: { command }, auto }));
  await mock().scenario({ steps: [{ calls }] });
  const { beta, session, send } = await createSession([toolset("auto")], { type: "self_hosted" });
  await send(go);
  const [, confirmed, denied] = await mock().decisions(session.id);
  await send(confirm(confirmed.event_id, "allow"), confirm(denied.event_id, "deny"));

  const ran = [];
  const bash = betaTool({ name: "bash", description: "Notes the command", inputSchema: { type: "object" }, run: ({ command }) => String(ran.push(command)) });
  const environmentKey = await mock().environmentKey(session.environment_id);
  const worker = new Anthropic({ apiKey: environmentKey }).beta;
  for await (const work of beta.environments.work.poller({ environmentId: session.environment_id, environmentKey, drain: true })) {
    for await (const call of worker.sessions.events.toolRunner(work.data.id, { tools: [bash], maxIdleMs: 100 })) assert.ok(call);
  }
  assert.deepEqual(ran, ["allowed", "confirmed"]);
  assert.equal((await beta.sessions.events.list(session.id)).data.at(-1).stop_reason.type, "end_turn");
  assert.equal((await beta.environments.work.retrieve(session.id, { environment_id: session.environment_id })).state, "stopped");
});

runner.test("advancing the clock ends a step of nine minutes", options, async () => {
  await mock().settings({ step_delay_ms: 540_000, start_grace_ms: 0 });
  const { beta, session, send } = await createSession([]);
  await send(go);
  const before = await mock().now();
  assert.equal((await beta.sessions.retrieve(session.id)).status, "running");
  const after = await mock().advanceClock(540_000);
  assert.equal((await beta.sessions.retrieve(session.id)).status, "idle");
  assert.equal(Math.floor((after - before) / 60_000), 9);
});

runner.test("a skill is uploaded with its paths, and downloaded", options, async () => {
  const { skills } = new Anthropic().beta;
  const contents = { "notes/SKILL.md": "---\ndescription: Takes notes\n---\n", "notes/scripts/run.js": "1" };
  const files = await Promise.all(Object.entries(contents).map(([path, text]) => toFile(Buffer.from(text), path)));
  const skill = await skills.create({ files, display_name: "Notes" });
  const version = await skills.versions.create(skill.id, { files });
  assert.deepEqual([skill.display_name, version.name], ["Notes", "notes"]);
  const zip = await skills.versions.download(version.id, { skill_id: skill.id });
  assert.match(await zip.text(), /notes\/scripts\/run\.js/);
});

runner.test("the helper sets a stub, scripts a dream and sends a webhook", options, async () => {
  await mock().stub({ on: { request: "POST /v1/messages" }, reply: { body: "A title" } });
  const prompt = { model: "claude-opus-5-5", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] };
  assert.equal(await new Anthropic().messages.stream(prompt).finalText(), "A title");
  await assert.rejects(mock().dream({ memories: { relative: "x" } }), /must start with \//);
  await assert.rejects(mock().sendWebhook("vault_credential.refresh_failed", "vcrd_1", { vault_id: "vlt_1" }), /no endpoint/);
});
