// The approval service of service.py, in TypeScript. It has no code for the mock. Run with: npx tsx service.mts

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import type { BetaManagedAgentsEventParams as Answer } from "@anthropic-ai/sdk/resources/beta/sessions/events";

const NAME = "Order desk";
// Whole commands, never their starts.
const SAFE_COMMANDS = ["ls", "pwd", "git status"];

// A session waits for ever on a lost answer, so requests are worth more tries than the SDK's two.
const { agents, environments, sessions } = new Anthropic({ maxRetries: 8 }).beta;
/** The calls that wait for a person, by id. */
const held = new Map<string, { sessionId: string; tool: string; input: unknown }>();

async function findOurs(list: AsyncIterable<{ id: string; name: string }>): Promise<{ id: string } | undefined> {
  for await (const item of list) if (item.name === NAME) return item;
}

const agent =
  (await findOurs(agents.list())) ??
  (await agents.create({
    name: NAME,
    model: "claude-opus-5-5",
    tools: [
      { type: "agent_toolset_20260401", default_config: { permission_policy: { type: "always_ask" } } },
      {
        type: "custom",
        name: "look_up_order",
        description: "Gives the status of an order.",
        input_schema: { type: "object", properties: { order_number: { type: "string" } }, required: ["order_number"] },
      },
    ],
  }));
const environment = (await findOurs(environments.list())) ?? (await environments.create({ name: NAME }));

async function send(sessionId: string, answer: Answer): Promise<void> {
  await sessions.events.send(sessionId, { events: [answer] });
}

function confirm(sessionId: string, callId: string, allow: boolean): Promise<void> {
  return send(sessionId, { type: "user.tool_confirmation", tool_use_id: callId, result: allow ? "allow" : "deny" });
}

/** Says whether the turn has ended. If not, the stream did. */
async function follow(sessionId: string, settled: Set<string>): Promise<boolean> {
  // A stream replays nothing, so open it first and then read every page of the history.
  const stream = await sessions.events.stream(sessionId);
  try {
    const history = [];
    for await (const event of sessions.events.list(sessionId)) {
      history.push(event);
      if (event.type === "user.tool_confirmation") settled.add(event.tool_use_id);
      if (event.type === "user.custom_tool_result") settled.add(event.custom_tool_use_id);
    }
    for (const source of [history, stream]) {
      for await (const event of source) {
        if (event.type === "session.status_terminated") return true;
        if (event.type === "session.status_idle" && event.stop_reason.type !== "requires_action") return true;
        if (event.type === "agent.custom_tool_use" && !settled.has(event.id)) {
          const content = [{ type: "text" as const, text: `Order ${event.input.order_number} has been shipped.` }];
          await send(sessionId, { type: "user.custom_tool_result", custom_tool_use_id: event.id, content });
          settled.add(event.id);
        }
        if (event.type === "agent.tool_use" && event.evaluated_permission === "ask" && !settled.has(event.id)) {
          const isSafe = event.name === "bash" && SAFE_COMMANDS.includes(String(event.input.command));
          if (isSafe) await confirm(sessionId, event.id, true);
          else held.set(event.id, { sessionId, tool: event.name, input: event.input });
          settled.add(event.id);
        }
      }
    }
    return false;
  } finally {
    stream.controller.abort();
  }
}

async function finishTurn(sessionId: string): Promise<void> {
  const settled = new Set<string>();
  for (;;) {
    try {
      if (await follow(sessionId, settled)) break;
    } catch (error) {
      console.error(`${sessionId}: ${error}`);
      if (error instanceof Anthropic.APIError && error.status < 500 && error.status !== 429) break;
    }
    await sleep(100);
  }
  for (const [id, call] of held) if (call.sessionId === sessionId) held.delete(id);
}

/** Gives the status and the body. */
async function handle(route: string, body: () => Promise<{ text: string; allow: unknown }>): Promise<[number, unknown]> {
  if (route === "GET /approvals") return [200, Object.fromEntries(held)];
  if (route === "POST /tasks") {
    const content = [{ type: "text" as const, text: (await body()).text }];
    const initial_events = [{ type: "user.message" as const, content }];
    const { id } = await sessions.create({ agent: agent.id, environment_id: environment.id, initial_events });
    void finishTurn(id);
    return [200, { session_id: id }];
  }
  const callId = route.replace("POST /approvals/", "");
  const call = held.get(callId);
  if (!call) return [404, { error: "That call is not waiting for a verdict." }];
  held.delete(callId);
  await confirm(call.sessionId, callId, (await body()).allow === true);
  return [200, {}];
}

for await (const session of sessions.list({ agent_id: agent.id })) void finishTurn(session.id);

createServer(async (request, response) => {
  const body = () => json(request) as Promise<{ text: string; allow: unknown }>;
  const [status, result] = await handle(`${request.method} ${request.url}`, body).catch((error): [number, unknown] => [500, `${error}`]);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(result));
}).listen(Number(process.env.PORT ?? 8000), "127.0.0.1");
