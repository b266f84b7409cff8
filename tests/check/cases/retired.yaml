fires:
  a scenario of a model: [[infx.yaml, "checks:\n  retired:\n  - {model-prefix: vole, scenario: agentic-coding, reason: Vole-2 replaces it}\n"]]
  a length of every model: [[infx.yaml, "checks:\n  retired:\n  - {model-prefix: '*', scenario: 1k1k}\n"]]
  a precision since a day: [[infx.yaml, "checks:\n  retired:\n  - {model-prefix: vole, precision: fp4, since: 2001-02-03}\n"]]
  speculation at one length: [[infx.yaml, "checks:\n  retired:\n  - {model-prefix: vole, scenario: 8k1k, speculative: true, announced: true}\n"]]
quiet:
  another model or scenario: [[infx.yaml, "checks:\n  retired:\n  - {model-prefix: vol}\n  - {model-prefix: vole, scenario: 1k8k}\n"]]
  another precision or mode: [[infx.yaml, "checks:\n  retired:\n  - {model-prefix: vole, precision: bf16}\n  - {model-prefix: vole, precision: fp4, speculative: false}\n"]]
  a day to come: [[infx.yaml, "checks:\n  retired:\n  - {model-prefix: vole, since: 2999-01-01}\n"]]
