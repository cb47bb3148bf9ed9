about: An output file is listed only a moment after the turn has ended.
basis: observed
forbids: [missed_outputs]
settings: {output_lag_ms: 500}
steps:
  - say: The report is ready.
    files:
      - {name: report.md, content: All is well.}
