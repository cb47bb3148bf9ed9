name: CI
config: {type: cloud}
