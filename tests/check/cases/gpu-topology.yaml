fires:
  more GPUs than a node has: [[lab-master.yaml, "{tp: 8, conc-start", "{tp: 8, pp: 2, conc-start"]]
  experts that do not divide: [[lab-master.yaml, "tp: 4, ep: 4", "tp: 4, ep: 8"]]
quiet:
  experts over context-parallel ranks:
  - [lab-master.yaml, "tp: 4, ep: 4", "tp: 4, pcp-size: 2, ep: 8"]
  - [vole_fp8_x900.sh, vllm serve, vllm serve -pcp $PCP_SIZE]
