fires:
  a cap in a recipe: [[disagg.yaml, "backend: deepep", "backend: deepep\n        max-running-requests: 128"]]
  a cap that a script computes: [[vole_fp8_x900_mtp.sh, vllm serve, "vllm serve --max-num-seqs $((CONC > 32 ? 32 : CONC))"]]
quiet:
  a little above the cap of decode workers: [[disagg.yaml, "backend: deepep", "backend: deepep\n        max-running-requests: 210"]]
  agentic sessions: [[vole_fp4_x900_mtp.sh, EAGLE, EAGLE --max-running-requests 1]]
  a cap on prefill: [[disagg.yaml, "size: 4", "size: 4\n        max-running-requests: 8"]]
  a cap that follows the job: [[vole_fp8_x900_mtp.sh, vllm serve, "vllm serve --max-num-seqs $CONC"]]
  a cap for each of two workers:
  - [disagg.yaml, "backend: deepep", "backend: deepep\n        max-running-requests: 128"]
  - [disagg.yaml, "decode_workers: 1", "decode_workers: 2"]
  - [lab-master.yaml, "{num-worker: 1, tp: 16", "{num-worker: 2, tp: 16"]
