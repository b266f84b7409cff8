checks:
  waivers:
    - rule: mutable-image
      place: configs/main-master.yaml
      reason: jobs run the engine that is installed on the host; put its version in the image's tag
  # The images that count as an engine's own. `host/...` stands for the one installed on the host.
  engine-images:
    sglang: [lmsysorg/*, host/sglang]
    vllm: [vllm/*, host/vllm]
