about: The stream goes silent before the call is made.
fix: "Give the stream a read timeout. A silent stream is not success: open another, and list the history."
basis: documented
group: stalls
faults:
  - {on: {event: span.model_request_start}, do: stall_stream}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
