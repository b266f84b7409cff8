//! What a new repository says and runs for each server.

use crate::Lengths;

/// The server that a new repository measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// `infx-bench sim`, which needs no model or GPU.
    #[default]
    Simulated,
    /// vLLM.
    Vllm,
    /// SGLang.
    Sglang,
    /// llama.cpp's `llama-server`.
    LlamaCpp,
}

pub(super) struct Preset {
    pub framework: &'static str,
    /// A small model, and its precision.
    pub model: &'static str,
    pub precision: &'static str,
    pub lengths: (&'static str, Lengths),
    /// Shell text that starts the server.
    pub server: &'static str,
    /// A shell word that names the client's tokenizer.
    pub tokenizer: &'static str,
}

const SHORT: (&str, Lengths) = ("short", Lengths { isl: 256, osl: 32 });

const ON_GPUS: Preset = Preset {
    framework: "",
    model: "Qwen/Qwen3-0.6B",
    precision: "bf16",
    lengths: ("1k1k", Lengths { isl: 1024, osl: 1024 }),
    server: "",
    tokenizer: r#""${TOKENIZER:-$MODEL}""#,
};

impl Engine {
    pub(super) fn preset(self) -> Preset {
        match self {
            Self::Simulated => Preset {
                framework: "sim",
                model: "example/Demo-8B",
                lengths: SHORT,
                server: r#"infx-bench sim --port "$PORT" --ttft-ms 40 --step-ms 8 --step-ms-per-request 0.3"#,
                tokenizer: "builtin",
                ..ON_GPUS
            },
            Self::Vllm => Preset {
                framework: "vllm",
                server: r#"vllm serve "$MODEL" --host 127.0.0.1 --port "$PORT" --tensor-parallel-size "$TP" \
  --max-model-len "$MAX_MODEL_LEN" --max-num-seqs "$CONC" --no-enable-prefix-caching"#,
                ..ON_GPUS
            },
            Self::Sglang => Preset {
                framework: "sglang",
                server: r#"python3 -m sglang.launch_server --model-path "$MODEL" --host 127.0.0.1 --port "$PORT" \
  --tp-size "$TP" --context-length "$MAX_MODEL_LEN" --max-running-requests "$CONC" \
  --disable-radix-cache --enable-metrics"#,
                ..ON_GPUS
            },
            Self::LlamaCpp => Preset {
                framework: "llamacpp",
                model: "Qwen/Qwen3-0.6B-GGUF",
                precision: "q8",
                lengths: SHORT,
                server: r#"case $MODEL in
  *.gguf) weights=(--model "$MODEL") ;;
  *) weights=(--hf-repo "$MODEL") ;;
esac
llama-server "${weights[@]}" --alias "$MODEL" --host 127.0.0.1 --port "$PORT" \
  --parallel "$CONC" --ctx-size $((MAX_MODEL_LEN * CONC)) --metrics"#,
                // A hub repository of GGUF files has no tokenizer, and is usually named after one that has.
                tokenizer: r#""${TOKENIZER:-${MODEL%-GGUF}}""#,
            },
        }
    }
}
