about: The stream is sound, and silent for a while because the model is slow.
basis: documented
group: stalls
settings: {step_delay_ms: 1500}
steps:
  - say: Hello.
