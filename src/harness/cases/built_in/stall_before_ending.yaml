about: The stream goes silent after the last message, and never brings the end of the turn.
fix: "Give the stream a read timeout. A silent stream is not success: open another, and list the history."
basis: documented
group: stalls
faults:
  - {on: {event: agent.message}, do: stall_stream}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
