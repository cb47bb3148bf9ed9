about: The turn ends with budget_reached.
fix: Take every idle but requires_action for the end of the turn, not only end_turn.
basis: documented
# Only the first message, since a client may try again with another.
scenarios:
  - match: {prompt: 1}
    steps:
      - {say: I have made a start., stop: budget_reached}
