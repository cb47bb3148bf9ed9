about: The turn ends with budget_reached.
basis: documented
# Only the first message, since a client may try again with another.
scenarios:
  - match: {prompt: 1}
    steps:
      - {say: I have made a start., stop: budget_reached}
  - {optional: true, steps: [{say: Hello.}]}
