// Reading and showing JSON whose shape is not known.

import type { Bounded } from "./types.ts";

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };
const ONE_LINE_CHARS = 70;
/** Characters that show as nothing, pass for a space or a line break, or change the direction of the text. */
export const INVISIBLE = /((?:(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/gu;

/** An integer that a double cannot hold keeps its digits, and `JSON.stringify` writes them again. */
export function parse<T>(text: string): T {
  return JSON.parse(text, (_key: string, value: unknown, context?: { source: string }): unknown =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context ? rawJSON(context.source) : value,
  );
}

export function pretty(value: unknown): string {
  const line = JSON.stringify(value);
  const text = line.length > ONE_LINE_CHARS ? JSON.stringify(value, null, 2) : line;
  return text.replace(INVISIBLE, (run) => run.replace(/./gs, (unit) => `\\u${hexOf(unit)}`));
}

export function hexOf(character: string): string {
  return (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
}

export function prettyOrSize({ json, bytes }: Bounded): string {
  return json === null ? `It has ${bytes.toLocaleString("en")} bytes, too many to show.` : pretty(json);
}

export function field(value: unknown, ...path: string[]): unknown {
  return path.reduce((inner, key) => Object(inner)[key], value);
}

/** Empty unless there is a string at that path. */
export function textAt(value: unknown, ...path: string[]): string {
  const found = field(value, ...path);
  return typeof found === "string" ? found : "";
}

export function listAt(value: unknown, ...path: string[]): unknown[] {
  const found = field(value, ...path);
  return Array.isArray(found) ? found : [];
}
