about: An ask comes with no evaluation, as old events do.
basis: documented
settings: {legacy_events: true}
steps:
  - calls:
      - {role: ask, tool: bash, input: {command: make deploy}}
