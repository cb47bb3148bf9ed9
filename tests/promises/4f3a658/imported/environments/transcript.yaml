config:
  type: cloud
name: transcript
