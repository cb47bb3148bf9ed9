// Every export of the npm package, with its type.

import assert from "node:assert/strict";
import * as runner from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { Server, Workspace, useAgentsMock } from "agents-mock";
import type { Document, Finding, Hooks, Options, Report, Settings } from "agents-mock";

const hooks: Hooks = runner;
const options: Options = { fixtures: ["fixtures"], url: undefined };
const current: () => Workspace = useAgentsMock(hooks, options);

runner.test("the hooks point the SDK at a workspace with the fixtures", async () => {
  assert.equal(process.env.ANTHROPIC_API_KEY, current().apiKey);
  assert.equal(process.env.ANTHROPIC_BASE_URL, current().env.ANTHROPIC_BASE_URL);
  assert.equal((await new Anthropic().beta.agents.list()).data.length, 4);
});

runner.test("a server and its workspaces", async (test) => {
  const server: Server = await Server.start("--seed", "7");
  test.after(() => server.stop());
  assert.ok(server.workspace() instanceof Workspace);
  const mock = new Workspace(server.baseURL, "ours");
  const { beta } = new Anthropic({ baseURL: mock.baseURL, apiKey: "ours" });

  const scenario: Document = "steps: [{hold: true, calls: [{tool: bash}]}]";
  await mock.scenario(scenario);
  await mock.fault({ on: { request: "POST /v1/agents" }, do: { status: 529 } });
  await mock.evaluator({ rules: [{ verdict: "ask" }], url: undefined });
  const settings: Settings = await mock.settings({ start_grace_ms: 0, page_size: null });
  assert.equal(settings.start_grace_ms, 0);
  assert.match(await mock.webhook(server.baseURL, ["vault.created"]), /^whsec_/);
  const environment = await beta.environments.create({ name: "own", config: { type: "self_hosted" } });
  assert.ok(await mock.environmentKey(environment.id));

  const agent = await beta.agents.create({
    name: "Ops",
    model: "claude-opus-5-5",
    tools: [{ type: "agent_toolset_20260401", default_config: { permission_policy: { type: "auto" } } }],
  });
  const { id } = await beta.sessions.create({ agent: agent.id, environment_id: environment.id });
  await beta.sessions.events.send(id, { events: [{ type: "user.message", content: [{ type: "text", text: "go" }] }] });
  await mock.release(id);
  await mock.emit(id, { type: "a.b" });
  assert.equal((await mock.decisions(id))[0].verdict, "ask");
  assert.ok((await mock.requests()).some((request) => request.status === 529));
  const report: Report = await mock.report();
  const finding: Finding = report.findings[0];
  assert.deepEqual([report.ok, finding.rule, finding.severity], [false, "unanswered_call", "error"]);
  await assert.rejects(mock.check(), /unanswered_call/);
  mock.allow("unanswered_call", "missed_events");
  await mock.check();
  await mock.reset();
  assert.equal((await mock.control<{ status: string }>("GET", "health")).status, "ok");
  assert.ok(server.inspectorURL?.startsWith(server.baseURL) && server.log().includes("inspector"));
});
