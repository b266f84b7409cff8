fires:
  other workers in the selected variant: [[disagg.yaml, "[2, 3]", "[3, 2]"]]
  another tp: [[disagg.yaml, "size: 4", "size: 8"]]
  no all-to-all backend: [[disagg.yaml, deepep, none]]
  no data-parallel attention: [[disagg.yaml, "attention: true", "attention: false"]]
  no expert parallelism in vLLM: [[agg.yaml, "      enable-expert-parallel: true\n", ""]]
quiet:
  data-parallel ranks counted as workers: [[lab-master.yaml, "{num-worker: 1, tp: 8", "{num-worker: 4, tp: 2"]]
  context-parallel prefill: [[lab-master.yaml, "          tp: 4\n", "          tp: 1\n          pcp-size: 4\n"]]
