about: After the message, the session still says idle for a while, because its turn has not begun.
basis: observed
settings: {start_lag_ms: 500}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
