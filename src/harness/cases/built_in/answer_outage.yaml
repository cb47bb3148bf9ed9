about: A confirmation gets 529 three times, which outlasts the SDKs' retries.
fix: Do not swallow the error. Send the answer again, or exit with a failure.
basis: documented
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.tool_confirmation}, do: {status: 529}, times: 3}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
