# Each hook comes twice: pre-commit builds the first from source, and finds the second on PATH.
# They read whole repositories, and must also run for a commit that only deletes a file.
#
# `language: rust` can only install every binary, fully optimized. Through pip and maturin, cargo takes flags.

- id: infx-check
  name: infx-check
  description: Report what this branch breaks in configs, changelog, scripts and recipes.
  language: python
  additional_dependencies: &light
    - --config-settings=maturin.build-args=--no-default-features --profile hook
  entry: infx-check
  args: [--base]
  always_run: true
  pass_filenames: false

- id: infx-check-system
  name: infx-check
  description: The same, with an infx-check that is already installed.
  language: system
  entry: infx-check
  args: [--base]
  always_run: true
  pass_filenames: false

- id: infx-check-fix
  name: infx-check --fix
  description: The same, but first repair each finding that has one right repair.
  language: python
  additional_dependencies: *light
  entry: infx-check --fix
  args: [--base]
  always_run: true
  pass_filenames: false

- id: infx-check-fix-system
  name: infx-check --fix
  description: The same, with an infx-check that is already installed.
  language: system
  entry: infx-check --fix
  args: [--base]
  always_run: true
  pass_filenames: false

- id: infx-config
  name: infx-config validate
  description: Validate the master configs, runners and settings.
  language: python
  additional_dependencies: *light
  entry: infx-config validate
  always_run: true
  pass_filenames: false

- id: infx-config-system
  name: infx-config validate
  description: The same, with an infx-config that is already installed.
  language: system
  entry: infx-config validate
  always_run: true
  pass_filenames: false

- id: infx-changelog
  name: infx-changelog validate
  description: Check that this branch only appends well-formed entries to the perf changelog.
  language: python
  additional_dependencies: *light
  entry: infx-changelog validate
  always_run: true
  pass_filenames: false

- id: infx-changelog-system
  name: infx-changelog validate
  description: The same, with an infx-changelog that is already installed.
  language: system
  entry: infx-changelog validate
  always_run: true
  pass_filenames: false
