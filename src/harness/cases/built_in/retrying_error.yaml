about: A session.error that the server retries by itself comes before an ask.
basis: documented
steps:
  - error: {type: model_overloaded_error, message: The model is overloaded., retry: retrying}
  - calls:
      - {tool: bash, input: {command: make deploy}}
