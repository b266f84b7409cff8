checks:
  waivers:
    - rule: mutable-image
      place: configs/main-master.yaml
      reason: jobs run the engine that is installed on the host; put its version in the image's tag
