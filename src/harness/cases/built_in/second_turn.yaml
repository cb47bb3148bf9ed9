about: A second message follows the first turn, and its turn makes a call too.
basis: documented
group: turns
turns: 2
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
