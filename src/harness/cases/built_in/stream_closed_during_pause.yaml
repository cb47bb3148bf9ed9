about: The stream ends cleanly while a call waits, and the turn goes on without it.
basis: documented
settings: {start_grace_ms: 0}
# If no call waits, the stream ends at the reply, just ahead of the ending.
faults:
  - {on: {event: [session.status_idle, agent.message]}, do: close_stream}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
