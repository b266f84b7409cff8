schema: 1
fleet: x900-heron
hardware: { name: x900, gpus_per_node: 8 }
