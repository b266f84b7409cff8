split:
  image: i
  model: m
  model-prefix: p
  precision: fp8
  framework: dynamo-trt
  runner: x900
  multinode: true
  disagg: true
  kv-p2p-transfer: nixl
  srt-recipe-dir: ../elsewhere
  scenarios:
    fixed-seq-len:
      - isl: 8192
        osl: 1024
        search-space:
          - conc-list: [4, 8, 4]
            srt-recipe: a.yaml:zip_override_wide
            cpu-power: true
            prefill: {num-worker: 1, gpus-per-worker: 4, tp: 4, ep: 1, dp-attn: false, dwdp-size: 4}
            decode: {num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: [CONFIG_FILE=a.yaml]}

video:
  image: i
  model: m
  model-prefix: p
  precision: bf16
  framework: sglang
  runner: x900
  multinode: false
  srt-recipe-dir: p
  scenarios:
    video-generation:
      - spec: specs/clips.yaml
        set: short
        search-space:
          - {gpus: 4, conc-list: [1], srt-recipe: video/agg-ring-tp2.yaml}
