- agent: Lead
  tool: bash
  at_most: always_ask
  because: A person reviews every command
