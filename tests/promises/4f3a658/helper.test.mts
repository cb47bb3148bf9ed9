// What this release added to the npm package.

import assert from "node:assert/strict";
import * as runner from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { agentsMockCases, useAgentsMock } from "agents-mock";

const mock = useAgentsMock(runner, { fixtures: ["project"], strict: true });

async function denyOneCall({ agentId, environmentId }: { agentId: string; environmentId: string }): Promise<void> {
  const { sessions } = new Anthropic().beta;
  const { id } = await sessions.create({ agent: agentId, environment_id: environmentId });
  await sessions.events.send(id, { events: [{ type: "user.message", content: [{ type: "text", text: "go" }] }] });
  const { calls } = await mock().waitFor("pause", { sessionId: id, timeoutMs: 20_000 });
  await sessions.events.send(id, { events: [{ type: "user.tool_confirmation", tool_use_id: calls[0].event_id, result: "deny" }] });
  await sessions.events.list(id);
}

for (const listed of agentsMockCases({ cases: ["ask_builtin", "cases"] })) {
  runner.test(listed.name, () => mock().runCase(listed, denyOneCall, { timeoutMs: 60_000 }));
}

runner.test("a function can be explored", async () => {
  const cases = ["explored/ask_builtin--529-user_tool_confirmation-1.yaml"];
  assert.equal((await mock().explore(denyOneCall, { cases, depth: 0 })).runs, 1);
});
