// The controls that answer a call.

import type { JSX } from "preact";
import type { AnswerKind } from "../data/types.ts";
import { Button, type Remote, useDraft } from "./controls.tsx";

interface Props {
  id: string;
  kind: AnswerKind;
  remote: Remote;
  isOff: boolean;
  /** False if the page cannot show all that the call would do. */
  canBeAllowed: boolean;
  answer(event: object): void;
}

export function AnswerControls(props: Props): JSX.Element {
  return props.kind === "user.tool_confirmation" ? <Confirmation {...props} /> : <Result {...props} />;
}

function Confirmation({ id, kind, remote, isOff, canBeAllowed, answer }: Props): JSX.Element {
  const [reason, setReason] = useDraft(remote.target, `reason ${id}`);
  const allow = (): void => answer({ type: kind, tool_use_id: id, result: "allow" });
  const deny = (): void => answer({ type: kind, tool_use_id: id, result: "deny", deny_message: reason || undefined });
  return (
    <div class="row">
      <Button kind="allow" isOff={isOff || !canBeAllowed} onPress={allow}>
        Allow
      </Button>
      <input
        class="grows"
        aria-label="Reason for denying"
        placeholder="Reason for denying"
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
        onKeyDown={({ key, isComposing }) => key === "Enter" && !isComposing && !isOff && reason.trim() && deny()}
      />
      <Button kind="deny" isOff={isOff} onPress={deny}>
        Deny
      </Button>
    </div>
  );
}

function Result({ id, kind, remote, isOff, answer }: Props): JSX.Element {
  const [text, setText] = useDraft(remote.target, `result ${id}`);
  function send(isError: boolean): void {
    const call = kind === "user.custom_tool_result" ? { custom_tool_use_id: id } : { tool_use_id: id };
    answer({ type: kind, ...call, content: text ? [{ type: "text", text }] : [], is_error: isError });
  }
  return (
    <>
      <textarea
        rows={2}
        aria-label="Result"
        placeholder="What the tool returns"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <div class="row">
        <Button kind="allow" isOff={isOff} onPress={() => send(false)}>
          Send result
        </Button>
        <Button kind="deny" isOff={isOff} onPress={() => send(true)}>
          Send as error
        </Button>
      </div>
    </>
  );
}
