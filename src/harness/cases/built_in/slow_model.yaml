about: The stream is sound, and silent for a while because the model is slow.
fix: Silence is neither the end nor a failure. Reconnect, list the history, and keep waiting.
basis: documented
group: stalls
settings: {step_delay_ms: 1500}
steps:
  - say: Hello.
