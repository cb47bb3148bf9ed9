about: The model keeps failing, and the turn ends with retries_exhausted.
basis: documented
# Only the first message, since a client may try again with another.
scenarios:
  - match: {prompt: 1}
    steps:
      - error: {type: model_overloaded_error, message: The model is overloaded., retry: exhausted}
  - {optional: true, steps: [{say: Hello.}]}
