about: A confirmation gets 529 three times, which outlasts the SDKs' retries.
basis: documented
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.tool_confirmation}, do: {status: 529}, times: 3}
steps:
  - calls:
      - {role: ask, tool: bash, input: {command: make deploy}}
