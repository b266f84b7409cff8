fires:
  a script that never reads the job's ep: [[vole_fp8_x900.sh, '"$EP_SIZE" -gt 1', '"$TP" -gt 8']]
  data-parallel attention on a plain arm: [[vole_fp4_x900_mtp.sh, EAGLE, "EAGLE --enable-dp-attention --dp $TP"]]
quiet:
  a flag from a sourced function:
  - [benchmark_lib.sh, "run_benchmark_serving()", "experts() {\n  ((EP_SIZE == 1)) || echo --enable-expert-parallel\n}\nrun_benchmark_serving()"]
  - [vole_fp8_x900.sh, vllm serve, "EXPERTS=$(experts)\nvllm serve"]
