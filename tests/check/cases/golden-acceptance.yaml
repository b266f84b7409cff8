fires:
  a value that is on no curve: [[vole_fp4_x900_mtp.sh, "=2.6", "=2.9"]]
  the value of another draft length: [[vole_fp4_x900_mtp.sh, steps 3, steps 2]]
  a draft length that the curve lacks: [[vole_fp4_x900_mtp.sh, steps 3, steps 4]]
  a pin that is not exported: [[vole_fp4_x900_mtp.sh, "export ", ""]]
  a pin on a fixed-length arm: [[vole_fp8_x900_mtp.sh, '"mtp"', '"mtp", "rejection_sample_method": "synthetic", "synthetic_acceptance_length": 2.6']]
  the curve of another drafter:
  - &eagle3 [golden_al_distribution/vole_eagle3.yaml, "vole-70b:\n  thinking_on: {3: 2.9}\n"]
  - [vole_fp4_x900_mtp.sh, "=2.6", "=2.9"]
quiet:
  a computed value: [[vole_fp4_x900_mtp.sh, "=2.6", "=$(lookup 3)"]]
  no pin for evals: [[vole_fp4_x900_mtp.sh, "export ", "[ \"$EVAL_ONLY\" = true ] || export "]]
  the other drafter with its own curve: [*eagle3, [vole_fp4_x900_mtp.sh, "=2.6", "=2.9"], [vole_fp4_x900_mtp.sh, EAGLE, EAGLE3]]
