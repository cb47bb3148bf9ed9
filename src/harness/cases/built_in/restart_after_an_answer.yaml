about: The client is killed at the second pause, so the history holds a call that it has answered.
basis: documented
group: restart
# The confirmation hangs and is never applied, so no retry is on its way when the client dies.
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.tool_confirmation}, do: {status: 529, delay_ms: 600000}, skip: 1, times: 1000}
steps:
  - calls:
      - {role: ask, tool: bash, input: {command: make deploy}}
  - calls:
      - {role: ask, tool: bash, input: {command: make verify}}
