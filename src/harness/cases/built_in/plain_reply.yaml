about: A reply with no calls.
basis: observed
steps:
  - say: Hello.
