export type Variables = Record<string, string | null | undefined>;

/** Sets them in this process, and removes those with no value. Returns the values that they had. */
export function swapVariables(values: Variables): Variables {
  const previous: Variables = {};
  for (const [name, value] of Object.entries(values)) {
    previous[name] = process.env[name];
    if (typeof value === "string") process.env[name] = value;
    else delete process.env[name];
  }
  return previous;
}
