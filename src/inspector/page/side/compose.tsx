// Sends a message or an interrupt.

import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { State } from "../data/types.ts";
import { Button, Outcome, type Remote, useAttempts, useDraft } from "./controls.tsx";

export function Compose({ remote, state }: { remote: Remote; state: State }): JSX.Element {
  const [text, setText] = useDraft(remote.target, "message");
  const { latest: attempt, run, forgetRefusal } = useAttempts();
  // A refusal is about one message in one state of the session.
  useEffect(forgetRefusal, [text, state.session?.status, state.waiting.join()]);
  const isUnderWay = attempt.stage === "under_way";
  const isOff = !remote.isReady || isUnderWay;
  const cannotSend = isOff || !text.trim();
  const send = (): Promise<void> =>
    run(async () => {
      await remote.send({ type: "user.message", content: [{ type: "text", text }] });
      setText("");
    });
  return (
    <section class="compose" aria-label="Send as the user">
      <Outcome attempt={attempt} otherwise="What you do here is never held against the client." />
      <div class="row">
        <textarea
          class="grows"
          rows={2}
          aria-label="Message"
          placeholder="A message"
          aria-keyshortcuts="Control+Enter"
          title="Ctrl+Enter sends it"
          value={text}
          readOnly={isUnderWay}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && !cannotSend && send()}
        />
        <Button isOff={cannotSend} onPress={send}>
          Send
        </Button>
        <Button isOff={isOff} onPress={() => run(() => remote.send({ type: "user.interrupt" }))}>
          Interrupt
        </Button>
      </div>
    </section>
  );
}
