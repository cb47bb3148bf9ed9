about: The worker's result gets 529 twice.
fix: Send a result again after a 429 or a 5xx, without running the call again.
basis: documented
group: workers
environment: Contract Workers
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.tool_result}, do: {status: 529}, times: 2}
steps:
  - calls:
      - {tool: glob, input: {pattern: "*.md"}}
