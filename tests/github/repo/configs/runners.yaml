labels:
  x900: [x900-heron_0]
  cluster:x900-heron: [x900-heron_0]
hardware:
  cluster:x900-heron: { available-cpu-dram-mib: 1_500_000, gpus-per-node: 8 }
