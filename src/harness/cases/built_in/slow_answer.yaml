about: An answer takes a moment to take effect, and until then the session still looks paused.
basis: observed
settings: {unblock_delay_ms: 200}
steps:
  - calls:
      - {role: waits, tool: bash, input: {command: make deploy}}
