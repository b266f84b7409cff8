version: 1
default:
  gsm8k: 0.90
bounds:
  - { metric: tput_per_gpu, min: 400 }
