name: Contract
