about: The model refuses, and the turn ends with refusal.
basis: documented
# Only the first message, since a client may try again with another.
scenarios:
  - match: {prompt: 1}
    steps:
      - stop: refusal
  - {optional: true, steps: [{say: Hello.}]}
