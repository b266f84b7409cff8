fires:
  a folder of another quantization: [[vole_fp8_x900.sh, vllm serve, "MODEL=/data/Vole-70B-AWQ-4bit\nvllm serve"]]
  another publisher's copy: [[agg.yaml, "model:", "model:\n  path: hf:other/Vole-70B"]]
quiet:
  a folder named for the model: [[vole_fp8_x900.sh, vllm serve, "MODEL=/data/${MODEL##*/}-fp8\nvllm serve"]]
  the hub's cache: [[agg.yaml, "model:", "model:\n  path: /cache/models--example--Vole-70B/snapshots/12ab"]]
  an alias that the launcher resolves: [[agg.yaml, "model:", "model:\n  path: vole4"]]
