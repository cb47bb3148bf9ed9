about: The connection drops before the call is made, so only the history has it.
basis: documented
faults:
  - {on: {event: span.model_request_start}, do: cut_stream}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
