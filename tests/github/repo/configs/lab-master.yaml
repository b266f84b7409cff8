dsr1-fp8-x900-vllm:
  image: vllm/engine:v1.2.0
  model: example/Otter-70B-FP8
  model-prefix: dsr1
  precision: fp8
  framework: vllm
  runner: x900
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - { tp: 8, conc-list: [4, 32] }

lynx-fp8-x900-sglang:
  image: lmsysorg/engine:v0.9.0
  model: example/Lynx-400B-FP8
  model-prefix: lynx
  precision: fp8
  framework: sglang
  runner: x900
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - { tp: 8, conc-list: [4] }
