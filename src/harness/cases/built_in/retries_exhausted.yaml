about: The model keeps failing, and the turn ends with retries_exhausted.
fix: Take every idle but requires_action for the end of the turn, not only end_turn.
basis: documented
# Only the first message, since a client may try again with another.
scenarios:
  - match: {prompt: 1}
    steps:
      - error: {type: model_overloaded_error, message: The model is overloaded., retry: exhausted}
