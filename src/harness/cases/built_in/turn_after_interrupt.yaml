about: A second turn follows the interrupted one, and asks.
basis: documented
group: interrupts
turns: 2
settings: {interrupt_delay_ms: 300}
steps:
  - calls:
      - {role: waits, tool: bash, input: {command: make deploy}}
