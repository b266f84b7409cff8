fires:
  a vendor's stack on new hardware: [[lab-master.yaml, "vole-fp8-r77-dynamo-sglang:", "vole-fp8-r77-dynamo-sglang-wide:"]]
quiet:
  an open engine is there:
  - [lab-master.yaml, "vole-fp8-r77-dynamo-sglang:", "vole-fp8-r77-dynamo-sglang-wide:"]
  - [lab-master.yaml, "framework: dynamo-vllm", "framework: vllm"]
  - &listed [perf-changelog.yaml, "pull/1\n", "pull/1\n\n- config-keys:\n  - vole-*\n  description: [Rerun]\n  pr-link: XXX\n"]
  an entry that only changes: [[lab-master.yaml, "kv-p2p-transfer: nixl", "kv-p2p-transfer: mooncake"], *listed]
