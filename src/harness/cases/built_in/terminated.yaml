about: The session is terminated, with no idle event, and its stream ends.
fix: Stop at session.status_terminated. No idle follows, and a new stream brings nothing.
basis: observed
# Only the first message, since a client may try again with another.
scenarios:
  - match: {prompt: 1}
    steps:
      - error: {type: unknown_error, message: The prompt is too long., retry: terminal}
