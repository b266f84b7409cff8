fires:
  a scenario that the key lacks:
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-vllm\n  scenario-type: [agentic-coding]\n  description: [Rerun]\n  pr-link: XXX\n"]
  evals where none run:
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-vllm\n  evals-only: true\n  description: [Rerun]\n  pr-link: XXX\n"]
  lengths that no workflow reads:
  - &workflow [.github/workflows/run-sweep.yml, ""]
  - [lab-master.yaml, "isl: 1024", "isl: 2048"]
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-vllm\n  description: [Rerun]\n  pr-link: XXX\n"]
quiet:
  evals where some run:
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-mtp\n  evals-only: true\n  description: [Rerun]\n  pr-link: XXX\n"]
  any lengths without InferenceX's workflow:
  - [lab-master.yaml, "isl: 1024", "isl: 2048"]
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-vllm\n  description: [Rerun]\n  pr-link: XXX\n"]
  lengths that the settings say are read:
  - *workflow
  - [infx.yaml, "checks: {buckets: [1k1k, '2048_1024']}\n"]
  - [lab-master.yaml, "isl: 1024", "isl: 2048"]
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-vllm\n  description: [Rerun]\n  pr-link: XXX\n"]
