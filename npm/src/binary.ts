import { existsSync } from "node:fs";
import { join } from "node:path";

export function binaryPath(): string {
  const platform = `${process.platform}-${process.arch}`;
  const name = process.platform === "win32" ? "agents-mock.exe" : "agents-mock";
  const path = process.env.AGENTS_MOCK_BIN || join(__dirname, "..", "native", platform, name);
  if (!existsSync(path)) throw new Error(`agents-mock has no binary for ${platform} at ${path}; build one and set AGENTS_MOCK_BIN`);
  return path;
}
