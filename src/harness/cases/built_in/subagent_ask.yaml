about: A subagent's call asks on the primary stream.
basis: documented
steps:
  - delegate:
      - role: subagent
        message: Please run make test.
        steps:
          - calls:
              - {role: ask, tool: bash, input: {command: make test}}
