about: A session.error that the server retries by itself comes before a call.
basis: documented
# So that a client that leaves early has not been sent the ending already.
settings: {step_delay_ms: 200}
steps:
  - error: {type: model_overloaded_error, message: The model is overloaded., retry: retrying}
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
