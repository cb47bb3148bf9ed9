about: The stream goes silent before the call is made.
basis: documented
group: stalls
faults:
  - {on: {event: span.model_request_start}, do: stall_stream}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
