fires:
  an arm that lost its speculation: [[lab-master.yaml, "tp: 2, spec-decoding: mtp,", "tp: 2,"]]
  an engine that needs its own script: [[lab-master.yaml, "framework: vllm", "framework: trt"]]
  one fleet of other hardware: [[runners.yaml, x900-ibis_0, r77-badger_1]]
  a profile with its own candidates: [[fleets/x900-ibis.yaml, "schema: 1\nfleet: x900-ibis\ndriver: {candidates: [jobs/run.sh]}\n"]]
quiet:
  a script tagged with the engine:
  - [lab-master.yaml, "framework: vllm", "framework: trt"]
  - [benchmarks/single_node/fixed_seq_len/vole_fp8_x900_trt.sh, "trtllm-serve $MODEL --tp_size $TP --ep_size $EP_SIZE\n"]
  a profile that names the hardware:
  - [runners.yaml, x900-ibis_0, desk_0]
  - [fleets/desk.yaml, "schema: 1\nfleet: desk\nhardware: {name: x900}\n"]
