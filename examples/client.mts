// A streaming client that passes every case of: agents-mock contract -- node --import tsx client.mts

import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import type {
  BetaManagedAgentsEventParams as Answer,
  BetaManagedAgentsSessionEvent as Event,
} from "@anthropic-ai/sdk/resources/beta/sessions/events";

const { sessions } = new Anthropic().beta;

/** Drops the earlier turns, whose calls are answered and whose endings are old. */
async function latestTurn(history: AsyncIterable<Event>): Promise<Event[]> {
  let turn: Event[] = [];
  let hasEnded = false;
  for await (const event of history) {
    if (hasEnded && (event.type === "user.message" || event.type === "user.define_outcome")) [turn, hasEnded] = [[], false];
    if (event.type === "session.status_idle") hasEnded = event.stop_reason.type !== "requires_action";
    turn.push(event);
  }
  return turn;
}

/** Yields each event of the latest turn once, however often the connection drops. */
async function* follow(sessionId: string): AsyncGenerator<Event> {
  const seen = new Set<string>();
  for (;;) {
    // A stream replays nothing, so open it first and then read every page of the history.
    const stream = await sessions.events.stream(sessionId);
    try {
      for (const source of [await latestTurn(sessions.events.list(sessionId)), stream]) {
        for await (const event of source) {
          if (!("id" in event) || seen.has(event.id)) continue;
          seen.add(event.id);
          yield event;
        }
      }
    } catch (error) {
      if (!(error instanceof Anthropic.APIConnectionError)) throw error;
      await sleep(100);
    } finally {
      stream.controller.abort();
    }
  }
}

/** Put your own approval and your own tools here. */
function answersTo(call: Event): Answer[] {
  const answers: Answer[] = [];
  if ("evaluated_permission" in call && call.evaluated_permission === "ask") {
    answers.push({ type: "user.tool_confirmation", tool_use_id: call.id, result: "allow" });
  }
  if (call.type === "agent.custom_tool_use") {
    const content = [{ type: "text" as const, text: "42" }];
    answers.push({ type: "user.custom_tool_result", custom_tool_use_id: call.id, content });
  }
  return answers;
}

/** Call it after each message. */
async function finishTurn(sessionId: string): Promise<void> {
  const unanswered = new Map<string, Event>();
  for await (const event of follow(sessionId)) {
    if (event.type.endsWith("tool_use")) unanswered.set(event.id, event);
    if (event.type === "session.status_terminated") throw new Error("the session has ended");
    if (event.type !== "session.status_idle") continue;
    if (event.stop_reason.type !== "requires_action") return;
    // Several idle events can list the same call.
    for (const id of event.stop_reason.event_ids) {
      const call = unanswered.get(id);
      unanswered.delete(id);
      if (call) await sessions.events.send(sessionId, { events: answersTo(call) });
    }
  }
}

const session = await sessions.create({
  agent: process.env.AGENTS_MOCK_AGENT_ID!,
  environment_id: process.env.AGENTS_MOCK_ENVIRONMENT_ID!,
});
await sessions.events.send(session.id, { events: [{ type: "user.message", content: [{ type: "text", text: "Hello" }] }] });
await finishTurn(session.id);

// The session's status can trail its idle event.
while ((await sessions.retrieve(session.id)).status === "running") await sleep(100);
await sessions.archive(session.id);
