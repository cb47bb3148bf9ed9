name: Contract Workers
config: {type: self_hosted}
