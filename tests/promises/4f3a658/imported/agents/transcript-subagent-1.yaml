model: claude-opus-5-5
name: Clerk
tools:
- configs: []
  type: agent_toolset_20260401
