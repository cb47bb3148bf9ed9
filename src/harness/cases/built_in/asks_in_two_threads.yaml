about: Two subagents ask at once.
basis: documented
steps:
  - delegate:
      - role: subagent
        message: Please run make test.
        steps:
          - calls:
              - {role: ask, tool: bash, input: {command: make test}}
      - role: subagent
        message: Please run make lint.
        steps:
          - calls:
              - {role: ask, tool: bash, input: {command: make lint}}
