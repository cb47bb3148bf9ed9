about: After the message, the session still says idle for a while, because its turn has not begun.
fix: An idle status before the start is not the end. Wait for an idle event that follows your message.
basis: observed
settings: {start_lag_ms: 500}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
