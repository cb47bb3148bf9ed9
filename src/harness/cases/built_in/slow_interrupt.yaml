about: The client interrupts a running tool, and the session runs on for a while.
basis: observed
group: interrupts
settings: {interrupt_delay_ms: 500}
steps:
  - calls:
      - {role: allowed, tool: grep, input: {pattern: TODO}, hold: true}
