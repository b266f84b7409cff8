rules:
  # It asks for `uses: $/...`, which actionlint 1.7 rejects.
  self-repository:
    disable: true
