labels:
  x900: [heron_0, stray_0]
  cluster:heron: [heron_0]
clusters:
  heron:
    gpus-per-node: 8
    arch: x86_64
    scheduler: slurm
    env: {DEVICES: "@fabric.rdma-devices", CLASS: "@fabric.rdma-tc"}
    models: {download-root: scrach}
    slurm:
      partition: bench
      partitions: [bench]
      exclusive: true
      cpus-per-task: 8
      cpus-per-gpu: 2
      volumes:
        scratch: {path: scratch}
      srt-slurm:
        network-interface: eth0
        fabric: {rdma-devices: [hca0, hca1]}
        added-last-week: 1
