fires:
  an if without its fi: [[vole_fp8_x900.sh, "; fi", ""]]
  a fi without its if: [[vole_fp8_x900_mtp.sh, vllm serve, "fi\nvllm serve"]]
  an open quote in a sourced file: [[benchmark_lib.sh, 'client "${flags[@]}"', 'client "${flags[@]}']]
quiet:
  a script that no arm uses: [[benchmarks/single_node/fixed_seq_len/old.sh, "if true; then\n"]]
  rare forms: [[vole_fp8_x900.sh, vllm serve, "exec 3<>/dev/null\nfor ((i = 0; i < 2; i++)); do :; done\necho fi done\nvllm serve"]]
