about: The client interrupts a running tool, and the session runs on for a while.
fix: An interrupt is only queued. Read on until the idle event that follows it, and answer none of the calls that it closes.
basis: observed
group: interrupts
settings: {interrupt_delay_ms: 500}
steps:
  - calls:
      - {tool: grep, input: {pattern: TODO}, hold: true}
