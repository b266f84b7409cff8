fires:
  a flag that was commented out: [[vole_fp8_x900_mtp.sh, " --speculative-config", " # --speculative-config"]]
  a plain arm whose script speculates: [[vole_fp8_x900.sh, vllm serve, "cat > extra.yml <<END\nspeculative_config: {method: mtp}\nEND\nvllm serve --config extra.yml"]]
  a plain arm whose recipe speculates: [[disagg.yaml, "backend: deepep", "backend: deepep\n        speculative-algorithm: EAGLE"]]
  a speculative arm whose recipe does not: [[lab-master.yaml, "- conc-list: [512]", "- spec-decoding: mtp\n        conc-list: [512]"]]
  a key with no speculative arm: [[lab-master.yaml, "tp: 8, spec-decoding: mtp,", "tp: 8,"]]
  a draft length on a plain arm: [[lab-master.yaml, CONFIG_FILE=recipes/vole/agg.yaml, DECODE_MTP_SIZE=2]]
  no draft length on a speculative arm:
  - [lab-master.yaml, CONFIG_FILE=recipes/vole/agg.yaml, DECODE_MTP_SIZE=0]
  - [lab-master.yaml, "- conc-list: [512]", "- spec-decoding: mtp\n        conc-list: [512]"]
  a script that only requires and prints the mode:
  - [vole_fp8_x900.sh, vllm serve, "need SPEC_DECODING\necho \"$SPEC_DECODING\"\nvllm serve --speculative-config x"]
  code that only names the setting:
  - [vole_fp8_x900_mtp.sh, " --speculative-config", " <<END\nif self.speculative_config:\nEND\nlog"]
quiet:
  a script for both modes: [[vole_fp8_x900.sh, vllm serve, "[ \"$SPEC_DECODING\" = none ] || ARGS=(--speculative-config x)\nvllm serve \"${ARGS[@]}\""]]
  a flag that only tunes speculation: [[disagg.yaml, "backend: deepep", "backend: deepep\n        speculative-moe-a2a-backend: deepep"]]
  a draft length of 0 on a plain arm: [[lab-master.yaml, CONFIG_FILE=recipes/vole/agg.yaml, DECODE_MTP_SIZE=0]]
  the method of a request: [[vole_fp8_x900.sh, vllm serve, "wget --method POST \"$URL\"\nvllm serve"]]
