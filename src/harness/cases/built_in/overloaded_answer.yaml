about: A confirmation gets 529 twice.
basis: documented
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.tool_confirmation}, do: {status: 529}, times: 2}
steps:
  - calls:
      - {role: ask, tool: bash, input: {command: make deploy}}
