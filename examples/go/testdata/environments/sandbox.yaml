id: env_01TestSandbox11111111111
name: Sandbox
