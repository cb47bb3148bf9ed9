name: ask_builtin--529-user_tool_confirmation-1
about: The 1st send of a user.tool_confirmation gets 529.
fix: Send a request again after a 429 or a 5xx. Nothing of it was applied.
agent: Contract Agent
environment: Contract
settings:
  start_grace_ms: 1000
faults:
- do:
    status: 529
  "on":
    request: POST /v1/sessions/*/events
    sends: user.tool_confirmation
steps:
- calls:
  - input:
      command: make deploy
    tool: bash
