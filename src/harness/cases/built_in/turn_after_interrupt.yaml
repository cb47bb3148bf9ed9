about: A second turn follows the interrupted one, and asks.
fix: The idle that follows an interrupt ends the old turn. Wait for it, and then send the next message.
basis: documented
group: interrupts
turns: 2
settings: {interrupt_delay_ms: 300}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
