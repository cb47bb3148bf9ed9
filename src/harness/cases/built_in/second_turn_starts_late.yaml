about: After the second message, the session still shows the end of the first turn for a while.
fix: The ending of an earlier turn is not the end of this one. Look only at what follows your latest message.
basis: observed
group: turns
turns: 2
settings: {start_lag_ms: 400}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
