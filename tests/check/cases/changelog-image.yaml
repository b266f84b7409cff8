fires:
  a tag that was replaced during review:
  - [lab-master.yaml, v1.4.0, v1.5.1]
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-vllm\n  description: ['Use vllm/engine:v1.5.']\n  pr-link: XXX\n"]
quiet:
  the old image and the new tag:
  - [lab-master.yaml, v1.4.0, v1.5.1]
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-vllm\n  description: ['From vllm/engine:v1.4.0 to v1.5.1.']\n  pr-link: XXX\n"]
  a later entry with the new tag:
  - [lab-master.yaml, v1.4.0, v1.5.1]
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-vllm\n  description: ['Use vllm/engine:v1.5.0']\n  pr-link: XXX\n"]
  - [perf-changelog.yaml, "XXX\n", "XXX\n\n- config-keys:\n  - vole-*-vllm\n  description: ['Use vllm/engine:v1.5.1']\n  pr-link: XXX\n"]
  the image of another listed key:
  - [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*-vllm*\n  description: ['Rerun with vllm/engine:v1.4.0']\n  pr-link: XXX\n"]
