- config-keys:
    - dsr1-fp8-x900-vllm
  description:
    - "Add the config"
  pr-link: https://github.com/lab/bench/pull/1
