about: An agent of a workflow run asks after the primary has gone idle, and the primary then gets a turn unprompted.
basis: documented
agent: Contract Planner
steps:
  - say: I have started the checks.
    workflow:
      name: checks
      phases:
        - name: Test
          agents:
            - agent: Tester
              steps:
                - calls:
                    - {role: ask, tool: bash, input: {command: make test}}
      afterwards:
        - say: The checks are done.
