// How a tool tells the mock that it ran.

import { createHash } from "node:crypto";

export function effectUrl(baseURL: string, apiKey: string): string {
  return `${baseURL.replace(/\/$/, "")}/_mock/effects/${createHash("sha256").update(apiKey).digest("base64url")}`;
}

/** Reports that the tool of this call has run. Outside a test, where AGENTS_MOCK_EFFECT_URL is unset, it does nothing. */
export async function effect(callId: string, url: string | undefined = process.env.AGENTS_MOCK_EFFECT_URL): Promise<void> {
  if (url) await (await fetch(url, { method: "POST", body: JSON.stringify({ call: callId }) })).text();
}
