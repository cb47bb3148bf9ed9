about: The first send gets 529 twice.
basis: documented
faults:
  - {on: {request: POST /v1/sessions/*/events}, do: {status: 529}, times: 2}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
