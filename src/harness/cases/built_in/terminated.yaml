about: The session is terminated, with no idle event, and its stream ends. The event comes twice.
basis: observed
settings: {repeated_termination: true}
# Only the first message, since a client may try again with another.
scenarios:
  - match: {prompt: 1}
    steps:
      - error: {type: unknown_error, message: The prompt is too long., retry: terminal}
  - {optional: true, steps: [{say: Hello.}]}
