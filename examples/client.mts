// A streaming client to copy. Try: agents-mock contract --with turns,stalls,restart -- node --import tsx client.mts

import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import type {
  BetaManagedAgentsEventParams as Sent,
  BetaManagedAgentsSessionEvent as Event,
} from "@anthropic-ai/sdk/resources/beta/sessions/events";

const STALL_MS = 1000 * Number(process.env.AGENTS_MOCK_STALL_SECONDS ?? 90);
const CALL_FIELDS = ["tool_use_id", "mcp_tool_use_id", "custom_tool_use_id"];
// Any other reason, also one that the service adds later, is a normal end.
const FAILURES = ["terminated", "retries_exhausted", "budget_reached", "refusal"];
const SAFE_COMMANDS = ["ls", "ls -la", "pwd", "git status"];
const SAFE_MCP_TOOLS = ["tracker/list_issues", "tracker/get_issue"];
const SAFE_CUSTOM_TOOLS = ["lookup_customer"];

const { sessions } = new Anthropic({ maxRetries: 8 }).beta;
// A send that fails may have arrived, so it is never repeated blindly: the next history tells.
const { events } = new Anthropic({ maxRetries: 0 }).beta.sessions;
// Kept by call, so that no tool runs again when a send has failed.
const answersByCall = new Map<string, Sent[]>();

/** Put your own policy here, and test it with `agents-mock approvals`. What is not listed is denied. */
function isAllowed(call: Event): boolean {
  if (call.type === "agent.mcp_tool_use") return SAFE_MCP_TOOLS.includes(`${call.mcp_server_name}/${call.name}`);
  if (call.type === "agent.custom_tool_use") return SAFE_CUSTOM_TOOLS.includes(call.name);
  // The whole command, never its start.
  return call.type === "agent.tool_use" && call.name === "bash" && SAFE_COMMANDS.includes(String(call.input.command));
}

/** Put your own tools here. One runs only if its call is allowed, or does not ask. */
function answersTo(call: Event): Sent[] {
  const answers: Sent[] = [];
  if ("evaluated_permission" in call && call.evaluated_permission === "ask") {
    if (!isAllowed(call)) return [{ type: "user.tool_confirmation", tool_use_id: call.id, result: "deny" }];
    answers.push({ type: "user.tool_confirmation", tool_use_id: call.id, result: "allow" });
  }
  if (call.type === "agent.custom_tool_use") {
    const content = [{ type: "text" as const, text: "42" }];
    answers.push({ type: "user.custom_tool_result", custom_tool_use_id: call.id, content });
  }
  return answers;
}

/** Goes on from wherever the history stands. Gives why the turn ended, or nothing if the stream did first. */
async function followTurn(sessionId: string, number: number, text: string): Promise<string | undefined> {
  // A stream replays nothing, so open it first and then read every page of the history.
  const stream = await events.stream(sessionId);
  const stall = setTimeout(() => stream.controller.abort(), STALL_MS);
  try {
    const turn: Event[] = [];
    let messages = 0;
    for await (const event of events.list(sessionId)) {
      if (event.type === "user.message") messages += 1;
      if (messages > number) turn.push(event);
    }
    if (turn.length === 0) await events.send(sessionId, { events: [{ type: "user.message", content: [{ type: "text", text }] }] });
    const settled = new Set(turn.flatMap((event) => CALL_FIELDS.map((field) => Reflect.get(event, field))));
    const calls = new Map<string, Event>();
    for (const source of [turn, stream]) {
      for await (const event of source) {
        stall.refresh();
        if (event.type === "session.status_terminated") return "terminated";
        if ("id" in event && event.type.endsWith("tool_use")) calls.set(event.id, event);
        if (event.type !== "session.status_idle") continue;
        if (event.stop_reason.type !== "requires_action") return event.stop_reason.type;
        // Several idle events can list the same call.
        for (const id of event.stop_reason.event_ids.filter((id) => !settled.has(id))) {
          const answers = answersByCall.get(id) ?? answersTo(calls.get(id)!);
          answersByCall.set(id, answers);
          await events.send(sessionId, { events: answers });
          settled.add(id);
        }
      }
    }
  } finally {
    clearTimeout(stall);
    stream.controller.abort();
  }
}

/** `number` counts the session's messages from 0. It is safe to call again, also from a new process. */
async function takeTurn(sessionId: string, number: number, text: string): Promise<string> {
  for (;;) {
    try {
      const reason = await followTurn(sessionId, number, text);
      if (reason) return reason;
    } catch (error) {
      // A connection error has no status.
      if (!(error instanceof Anthropic.APIError) || (error.status < 500 && error.status !== 429)) throw error;
    }
    await sleep(50); // against the service, back off for longer, and give up at some point
  }
}

const { AGENTS_MOCK_AGENT_ID, AGENTS_MOCK_ENVIRONMENT_ID, AGENTS_MOCK_SESSION_ID, AGENTS_MOCK_TURNS } = process.env;
const ids = { agent: AGENTS_MOCK_AGENT_ID!, environment_id: AGENTS_MOCK_ENVIRONMENT_ID! };
const sessionId = AGENTS_MOCK_SESSION_ID ?? (await sessions.create(ids)).id;
for (let number = 0; number < Number(AGENTS_MOCK_TURNS ?? 1); number++) {
  const reason = await takeTurn(sessionId, number, "Hello");
  if (FAILURES.includes(reason)) throw new Error(`the turn ended with ${reason}`);
}
// The session's status can trail its idle event.
while ((await sessions.retrieve(sessionId)).status === "running") await sleep(50);
await sessions.archive(sessionId);
