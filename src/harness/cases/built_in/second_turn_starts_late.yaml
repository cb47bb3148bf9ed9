about: After the second message, the session still shows the end of the first turn for a while.
basis: observed
group: turns
turns: 2
settings: {start_lag_ms: 400}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
