about: Two steps ask, one after the other.
basis: documented
steps:
  - calls:
      - {role: ask, tool: bash, input: {command: make deploy}}
  - calls:
      - {role: ask, tool: bash, input: {command: make verify}}
