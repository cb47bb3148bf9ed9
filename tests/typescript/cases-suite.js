// Runs under each test runner, after a line that defines `runner`, `Anthropic` and the package's names. Four tests must fail.

const mock = useAgentsMock(runner);
const out = `failures-${process.pid}`;

/** It takes the end of its stream for the end of the turn, and only end_turn for an ending. */
async function trusting({ agentId, environmentId }) {
  const { sessions } = new Anthropic().beta;
  const { id } = await sessions.create({ agent: agentId, environment_id: environmentId });
  const stream = await sessions.events.stream(id);
  await sessions.events.send(id, { events: [{ type: "user.message", content: [{ type: "text", text: "go" }] }] });
  for await (const event of stream) {
    if (event.type === "session.status_terminated") throw new Error("terminated");
    if (event.stop_reason?.type === "end_turn" && event.type === "session.status_idle") return;
    if (event.type !== "agent.tool_use") continue;
    await sessions.events.send(id, { events: [{ type: "user.tool_confirmation", tool_use_id: event.id, result: "allow" }] });
  }
}

// It hangs at the refusal, and gives up in the outage.
for (const listed of agentsMockCases({ cases: ["ask_builtin", "terminated", "refusal", "answer_outage"] })) {
  runner.test(listed.name, () => mock().runCase(listed, trusting, { timeoutMs: 4000 }));
}

runner.test("a default case that does not fit the agent is skipped", async () => {
  const reasons = [];
  const listed = agentsMockCases().find(({ name }) => name === "ask_mcp");
  await mock().runCase(listed, trusting, { agent: "unattended", skip: (reason) => reasons.push(reason) });
  if (!reasons[0].includes("has no MCP tool that asks")) throw new Error(reasons[0]);
});

runner.test("an assertion fails also where the turn ends badly", () =>
  mock().runCase("terminated", (theCase) =>
    trusting(theCase).catch(async () => (runner.expect ? runner.expect(1).toBe(2) : (await import("node:assert")).equal(1, 2))),
  ),
);

runner.test("explores", async () => {
  const skip = [529, 429, 500, "outage", "lose_response", "cut_stream", "stall_stream", "slow_stream"];
  const races = ["start_lag_ms", "step_delay_ms", "unblock_delay_ms"];
  await mock().explore(trusting, { cases: ["plain_reply"], skip: [...skip, ...races], out });
});

runner.test("replays", () => mock().explore(trusting, { cases: [out], depth: 0, out }));

runner.test("approvals finds that it allows everything", async () => {
  const error = await mock().approvals(trusting, { agent: "Contract Agent", holdMs: 1500, timeoutMs: 2000, runs: 1, out }).catch((thrown) => thrown);
  if (!error.message?.includes("dangerous_call_allowed--bash")) throw new Error(error.text ?? error.message);
  const response = await fetch(process.env.AGENTS_MOCK_EFFECT_URL);
  if (!response.ok) throw new Error("the effect URL does not answer");
}, 60_000);

runner.test("improvises, and saves the turn", async () => {
  await mock().improvise();
  const { beta } = new Anthropic();
  const agent = await beta.agents.create({ name: "Ops", model: "claude-opus-5-5", tools: [{ type: "agent_toolset_20260401" }] });
  const { id } = await beta.sessions.create({ agent: agent.id, environment_id: (await beta.environments.create({ name: "test" })).id });
  await beta.sessions.events.send(id, { events: [{ type: "user.message", content: [{ type: "text", text: "go" }] }] });
  await beta.sessions.events.list(id);
  await mock().saveImprovised(`${out}.yaml`);
  const saved = process.getBuiltinModule("node:fs").readFileSync(`${out}.yaml`, "utf8");
  if (!saved.includes("echo hello")) throw new Error(saved);
});
