about: A call is denied with no evaluation, because its tool is not enabled.
basis: documented
steps:
  - calls:
      - {role: disabled, tool: web_search, input: {query: release notes}}
