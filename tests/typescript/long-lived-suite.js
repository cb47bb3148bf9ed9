// Runs under each test runner, after a line that defines `runner`, `Anthropic` and `useAgentsMock`. Four tests must fail.

const mock = useAgentsMock(runner);
// With the set-up entry, the client is built as a module builds it.
let client = process.env.WITH_SET_UP ? new Anthropic() : undefined;
const ids = {};

(runner.beforeAll ?? runner.before)(async () => {
  client ??= new Anthropic();
  const tools = [{ type: "agent_toolset_20260401", default_config: { permission_policy: { type: "always_ask" } } }];
  ids.agent = (await client.beta.agents.create({ name: "Ops", model: "claude-opus-5-5", tools })).id;
  ids.environment_id = (await client.beta.environments.create({ name: "test" })).id;
});

async function answerWith(result) {
  const { sessions } = client.beta;
  await mock().scenario("steps: [{calls: [{tool: bash, expect: deny}]}]");
  const initial_events = [{ type: "user.message", content: [{ type: "text", text: "go" }] }];
  const { id } = await sessions.create({ ...ids, initial_events });
  await sessions.events.list(id);
  const pause = await mock().waitFor("pause");
  if (!result) return;
  await sessions.events.send(id, { events: [{ type: "user.tool_confirmation", tool_use_id: pause.calls[0].event_id, result }] });
  await sessions.events.list(id);
  await mock().waitFor("ending", { sessionId: id, after: pause });
  if ((await mock().decisions(id))[0].answer.confirmation !== result) throw new Error("the answer is not in the decisions");
}

runner.test("first", () => answerWith("deny"));
runner.test("unanswered", () => answerWith(undefined));
runner.test("wrong", () => answerWith("allow"));
runner.test("under its own key", async () => {
  const { beta } = new Anthropic({ apiKey: "hard-coded" });
  const tools = [{ type: "custom", name: "count", description: "Counts.", input_schema: { type: "object" } }];
  const agent = (await beta.agents.create({ name: "Own", model: "claude-opus-5-5", tools })).id;
  const initial_events = [{ type: "user.message", content: [{ type: "text", text: "@call count" }] }];
  await beta.sessions.create({ agent, environment_id: (await beta.environments.create({ name: "own" })).id, initial_events });
});
runner.test("last", () => answerWith("deny"));
runner.test("checks nothing", async () => void (await mock().settings({ page_size: 1 })));
runner.test("warned", async () => void (await client.beta.agents.retrieve("none").catch(() => {})));
