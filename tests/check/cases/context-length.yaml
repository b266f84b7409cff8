fires:
  a limit in a recipe: [[disagg.yaml, "backend: deepep", "backend: deepep\n        context-length: 9000"]]
  a limit that forgets the reply: [[vole_fp8_x900_mtp.sh, vllm serve, "vllm serve --max-model-len $((ISL + 256))"]]
quiet:
  room for the prompt on prefill: [[disagg.yaml, "size: 4", "size: 4\n        context-length: 8192"]]
  a limit that a program prints: [[vole_fp8_x900_mtp.sh, vllm serve, "vllm serve --max-model-len \"$(fit 100)\""]]
