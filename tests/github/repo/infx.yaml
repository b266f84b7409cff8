version: 1
repository: lab/bench
checks:
  retired:
    - { model-prefix: dodo }
