about: The connection drops in the second turn, and the history holds the first turn's call and ending.
basis: documented
group: turns
turns: 2
faults:
  - {on: {event: user.message}, do: cut_stream, skip: 1}
  - {on: {event: span.model_request_start}, do: cut_stream, skip: 2, optional: true}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
