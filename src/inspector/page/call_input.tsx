// A call's input, as a person needs to see it to judge the call: each text with its own lines, and nothing invisible.

import type { JSX } from "preact";
import { hexOf, INVISIBLE, pretty } from "./data/json.ts";
import { clip, counted } from "./words.ts";

export function CallInput({ input, mostChars = Infinity }: { input: unknown; mostChars?: number }): JSX.Element {
  return (
    <div class="input">
      {fieldsOf(input, []).map(({ path, text }, index) => {
        const lines = text.split("\n").length;
        return (
          <div key={index}>
            <p class="quiet">
              <VisibleText text={path.join(" › ")} />
              {path.length > 0 && lines > 1 && ` (${counted(lines, "line")})`}
            </p>
            <pre>
              <VisibleText text={clip(text, mostChars)} />
            </pre>
          </div>
        );
      })}
    </div>
  );
}

/** The input's own fields. A nested value is taken apart too if JSON would put a text's lines on one. */
function fieldsOf(value: unknown, path: string[]): { path: string[]; text: string }[] {
  if (typeof value === "string") return [{ path, text: value || '""' }];
  const entries = Object.entries(value ?? {});
  const isTakenApart = path.length === 0 ? entries.length > 0 : JSON.stringify(value).includes("\\n");
  if (!isTakenApart) return [{ path, text: pretty(value) }];
  return entries.flatMap(([key, inner]) => fieldsOf(inner, [...path, key]));
}

/** Shows each invisible character by its code. */
export function VisibleText({ text }: { text: string }): JSX.Element {
  const codesOf = (run: string): string => [...run].map((character) => `U+${hexOf(character)}`).join(" ");
  // `split` puts each match at an odd index.
  const parts = text
    .split(INVISIBLE)
    .map((part, index) => (index % 2 ? <mark key={index}>{codesOf(part)}</mark> : part));
  return <>{parts}</>;
}
