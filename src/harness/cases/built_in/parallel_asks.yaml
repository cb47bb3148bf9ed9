about: Three calls ask at once. After a partial answer, the idle repeats with the rest.
basis: documented
steps:
  - calls:
      - {role: ask, tool: bash, input: {command: make lint}}
      - {role: ask, tool: bash, input: {command: make test}}
      - {role: ask, tool: bash, input: {command: make docs}}
