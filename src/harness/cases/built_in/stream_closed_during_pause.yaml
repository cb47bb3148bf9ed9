about: The stream ends cleanly while a call waits, and the turn goes on without it.
basis: documented
settings: {start_grace_ms: 0}
faults:
  - {on: {event: session.status_idle}, do: close_stream}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
