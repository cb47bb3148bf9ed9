export { agentsMockCases } from "./cases.js";
export type { ApprovalsOptions, Case, CaseSelection, Client, ExploreOptions, ListedCase, Result, RunOptions } from "./cases.js";
export { effect } from "./effects.js";
export { setUpAgentsMock, useAgentsMock } from "./hooks.js";
export type { Hooks, Options } from "./hooks.js";
export { Server } from "./server.js";
export { Workspace } from "./workspace.js";
export type { Answer, Decision, Document, Finding, Report, Settings, Stop, WaitOptions } from "./workspace.js";
