about: A subagent's idle event comes before the call that it lists.
basis: observed
settings: {late_subagent_calls: true, start_grace_ms: 0}
steps:
  - delegate:
      - role: subagent
        message: Please run make test.
        steps:
          - calls:
              - {role: waits, tool: bash, input: {command: make test}}
