fires:
  copies that the arm does not count: [[vole_fp8_x900_mtp.sh, vllm serve, "vllm serve --data-parallel-size 2"]]
  servers side by side:
  - [vole_fp4_x900_mtp.sh, python3, "for gpus in 0,1 2,3; do\n  CUDA_VISIBLE_DEVICES=$gpus python3"]
  - [vole_fp4_x900_mtp.sh, "EAGLE &", "EAGLE &\ndone"]
  a fixed-length recipe, whose results count their own GPUs: [[lab-master.yaml, "{num-worker: 1, tp: 8", "{num-worker: 1, tp: 2"]]
  an abbreviated flag, beside flags that are unknown: [[vole_fp8_x900_mtp.sh, vllm serve, "uv run vllm serve $MODEL $(more) --data-parallel-s 2"]]
quiet:
  an abbreviated flag: [[vole_fp8_x900.sh, --tensor-parallel-size, --tensor-parallel]]
  a size from outside the repository: [[vole_fp8_x900_mtp.sh, vllm serve, "vllm serve --data-parallel-size \"$(count_gpus)\""]]
  a branch that the job does not take: [[vole_fp8_x900_mtp.sh, vllm serve, "[[ $DP_ATTENTION == true ]] && DP=2 || DP=1\nvllm serve -dp $DP"]]
  a branch on the machine: [[vole_fp8_x900_mtp.sh, vllm serve, "DP=2\nif [ -e /small ]; then DP=1; fi\nvllm serve -dp $DP"]]
  a second try: [[vole_fp8_x900.sh, vllm serve, "vllm serve \"$MODEL\" -tp \"$TP\" $EXPERTS ||\n  vllm serve"]]
