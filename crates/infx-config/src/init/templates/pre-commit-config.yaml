repos:
  - repo: local
    hooks:
      - id: infx-check
        name: infx-check
        language: system
        entry: infx-check --base
        always_run: true
        pass_filenames: false
