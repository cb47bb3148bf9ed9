about: A second message follows the first turn, and its turn asks too.
fix: The ending of an earlier turn is not the end of this one. Look only at what follows your latest message.
basis: documented
group: turns
turns: 2
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
