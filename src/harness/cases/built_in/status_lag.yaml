about: The session object still says running after the idle event, so an archive at once is refused.
basis: documented
settings: {status_lag_ms: 700}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
