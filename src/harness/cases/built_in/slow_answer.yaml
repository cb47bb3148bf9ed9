about: An answer takes a moment to take effect, and until then the session still looks paused.
fix: Remember what you have answered, and wait for the end of the turn before you send anything else.
basis: observed
settings: {unblock_delay_ms: 200}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
