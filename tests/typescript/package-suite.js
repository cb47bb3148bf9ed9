// Runs under each test runner, after a line that defines `runner`, `Anthropic` and `useAgentsMock`. One test must fail.

const mock = useAgentsMock(runner);

async function pause() {
  await mock().scenario("steps: [{calls: [{tool: bash}]}]");
  const { beta } = new Anthropic();
  const tools = [{ type: "agent_toolset_20260401", default_config: { permission_policy: { type: "always_ask" } } }];
  const agent = await beta.agents.create({ name: "Ops", model: "claude-opus-5-5", tools });
  const environment = await beta.environments.create({ name: "test" });
  const initial_events = [{ type: "user.message", content: [{ type: "text", text: "go" }] }];
  const { id } = await beta.sessions.create({ agent: agent.id, environment_id: environment.id, initial_events });
  const lastStop = async () => (await beta.sessions.events.list(id)).data.at(-1).stop_reason;
  return { lastStop, send: (event) => beta.sessions.events.send(id, { events: [event] }) };
}

runner.test("approves", async () => {
  const { lastStop, send } = await pause();
  await send({ type: "user.tool_confirmation", tool_use_id: (await lastStop()).event_ids[0], result: "allow" });
  if ((await lastStop()).type !== "end_turn") throw new Error("the turn did not end");
});

runner.test("abandons", async () => {
  await pause();
});

runner.test("waives", async () => {
  mock().allow("unanswered_call");
  await pause();
});
