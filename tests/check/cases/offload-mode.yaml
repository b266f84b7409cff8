fires:
  offload under an arm that has none: [[vole_fp4_x900_mtp.sh, EAGLE, EAGLE --enable-hierarchical-cache]]
  an arm that says so in vain:
  - &dram [lab-master.yaml, "kv-offloading: none", "kv-offloading: dram, kv-offload-backend: {name: hicache}"]
  - &share [lab-master.yaml, "    - search-space:", "    - dram-utilization: 0.5\n      search-space:"]
quiet:
  a script for both modes:
  - &both [vole_fp4_x900_mtp.sh, "\npython3 -m sglang.launch_server", "\nCACHE=()\ncase $KV_OFFLOADING in dram) CACHE+=(--enable-hierarchical-cache) ;; esac\npython3 -m sglang.launch_server \"${CACHE[@]}\""]
  the same script in its other mode: [*both, *dram, *share]
  flags from outside: [*dram, *share, [vole_fp4_x900_mtp.sh, EAGLE, "EAGLE $(cache_flags)"]]
