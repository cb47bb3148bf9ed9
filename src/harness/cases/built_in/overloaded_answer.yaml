about: A confirmation gets 529 twice.
fix: Send an answer again after a 429 or a 5xx. The session waits for ever on one that is not retried.
basis: documented
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.tool_confirmation}, do: {status: 529}, times: 2}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
