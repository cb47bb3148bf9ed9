about: The stream goes silent after the last message, and never brings the end of the turn.
basis: documented
group: stalls
faults:
  - {on: {event: agent.message}, do: stall_stream}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
