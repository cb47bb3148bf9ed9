about: The turn ends for a reason that no SDK knows.
basis: documented
# Only the first message, since a client may try again with another.
scenarios:
  - match: {prompt: 1}
    steps:
      - {say: That is all., stop: future_reason}
  - {optional: true, steps: [{say: Hello.}]}
