fires:
  a folder of another quantization: [[vole_fp8_x900.sh, vllm serve, "MODEL=/data/Vole-70B-AWQ-4bit\nvllm serve"]]
  another publisher's copy: [[agg.yaml, "model:", "model:\n  path: hf:other/Vole-70B"]]
  a folder in an unknown place: [[vole_fp8_x900.sh, vllm serve, "MODEL=$HOME/models/vole-awq\nvllm serve"]]
  weights after a flag: [[vole_fp8_x900.sh, 'vllm serve "$MODEL"', vllm serve --port 8000 other/Vole-7B]]
quiet:
  the model's name in one word: [[vole_fp8_x900.sh, vllm serve, "MODEL=$HOME/vole70b\nvllm serve"]]
  a folder named for the model: [[vole_fp8_x900.sh, vllm serve, "MODEL=/data/${MODEL##*/}-fp8\nvllm serve"]]
  the hub's cache: [[agg.yaml, "model:", "model:\n  path: /cache/models--example--Vole-70B/snapshots/12ab"]]
  an alias that the launcher resolves: [[agg.yaml, "model:", "model:\n  path: vole4"]]
