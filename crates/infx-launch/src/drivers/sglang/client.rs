//! What runs beside the servers, on the first prefill node: the router, health checks, the probe, the gate and the sweep.

use super::engine::{Engine, Flags, Port, Role};
use super::recipe::{Method, Recipe};
use super::spelling::CLIENT;
use crate::plan::step::{Place, Step, WAIT_READY};
use crate::text::{Text, argv, text};

const PROBE: &str = r#"{"text": "Two, four, six,", "sampling_params": {"max_new_tokens": 16, "temperature": 0}}"#;
const DEFAULT_THRESHOLD: f64 = 0.91;
/// Reasoning would use up the tokens before the answer.
const NO_THINKING: &str = r#"{"enable_thinking": false}"#;

/// The accuracy gate.
#[derive(Debug)]
pub(super) struct Gate {
    /// Without the data set, which the harness then downloads itself.
    pub step: Step,
    pub method: Method,
    /// The score must be above this.
    pub threshold: f64,
}

/// One concurrency of the sweep.
#[derive(Debug)]
pub(super) struct Level {
    pub concurrency: u32,
    pub prompts: u64,
    pub step: Step,
    pub raw_file: Text,
}

/// Builds the steps that talk to the router.
#[derive(Debug)]
pub(super) struct Client<'a> {
    pub recipe: &'a Recipe,
    /// The words before `-m`.
    pub python: &'a [Text],
    pub router_port: &'a Port,
}

/// Requests leave from a node, since the login host may have no route to the servers' network.
///
/// It waits for a minute by itself, so that a long start takes few job steps.
pub(super) fn health_check(server: &str, url: &Text) -> Step {
    let arguments = argv!["60", text![url, "/readiness"], text![url, "/health"], text![url, "/v1/models"]];
    Step::script(format!("wait for {server}"), Place::Node(0), WAIT_READY, arguments)
}

impl Client<'_> {
    pub(super) fn router_url(&self) -> Text {
        text!["http://127.0.0.1:", self.router_port.value.clone()]
    }

    pub(super) fn router(&self, python: Vec<Text>, engines: &[Engine], metrics_port: &Port) -> Step {
        let worker = |engine: &Engine| match engine.role {
            Role::Prefill => argv!["--prefill", engine.url(), engine.bootstrap_port.value.clone()],
            Role::Decode => argv!["--decode", engine.url()],
        };
        let flags = Flags(python)
            .words(["-m", "sglang_router.launch_router", "--pd-disaggregation"])
            .words(engines.iter().flat_map(worker))
            .words(argv!["--host", "0.0.0.0", "--port", self.router_port.value.clone(), "--disable-circuit-breaker"])
            .words(argv!["--prometheus-port", metrics_port.value.clone()]);
        Step::new("router", Place::Container(0), flags.0)
    }

    /// One request through prefill, the KV transfer and decode.
    pub(super) fn probe(&self) -> Step {
        let flags = Flags::default()
            .words(
                "curl --silent --show-error --fail --noproxy * --max-time 600 --retry 5 --retry-max-time 60".split(' '),
            )
            .words(["--header", "Content-Type: application/json", "--data", PROBE])
            .words([text![self.router_url(), "/generate"]]);
        Step::new("probe", Place::Node(0), flags.0).in_folder("/")
    }

    pub(super) fn gate(&self, model_path: &Text) -> Option<Gate> {
        let accuracy = self.recipe.bench.accuracy.as_ref().filter(|accuracy| accuracy.enabled)?;
        let (method, at_once) = (accuracy.method.unwrap_or_default(), self.recipe.runtime.max_running_requests);
        let questions = accuracy.num_questions.map_or(1319, u32::from);
        let tokens = accuracy.max_new_tokens.map_or(512, u32::from);
        let flags = match method {
            Method::FewShot => self
                .module("sglang.test.few_shot_gsm8k", "http://127.0.0.1")
                .flag("--num-shots", accuracy.num_shots.unwrap_or(8))
                .flag("--num-questions", questions)
                .flag("--parallel", at_once)
                .flag("--max-new-tokens", tokens),
            Method::RunEval => self
                .module("sglang.test.run_eval", "127.0.0.1")
                .words(argv!["--model", model_path, "--eval-name", "gsm8k", "--chat-template-kwargs", NO_THINKING])
                .flag("--num-examples", questions)
                .flag("--num-threads", at_once)
                .flag("--max-tokens", tokens),
        };
        // The harness writes its answers into the working directory, as root.
        let step = Step::new("accuracy gate", Place::Container(0), flags.0).in_folder("/tmp");
        Some(Gate { step, method, threshold: accuracy.threshold.unwrap_or(DEFAULT_THRESHOLD) })
    }

    pub(super) fn level(
        &self,
        concurrency: u32,
        model_path: &Text,
        [input, output]: [u32; 2],
        scratch: &Text,
    ) -> Level {
        let bench = &self.recipe.bench;
        let prompts = u64::from(concurrency) * u64::from(bench.num_prompts_factor.get());
        let raw_file = text![scratch, format!("/raw_conc{concurrency}.json")];
        let flags = self
            .module(CLIENT.new, "127.0.0.1")
            .words(argv!["--backend", "sglang", "--model", model_path, "--dataset-name", "random"])
            .flag("--random-input-len", input)
            .flag("--random-output-len", output)
            .flag("--random-range-ratio", bench.random_range_ratio)
            .flag("--max-concurrency", concurrency)
            .flag("--num-prompts", prompts)
            .flag("--warmup-requests", concurrency)
            .words(argv!["--output-file", &raw_file]);
        Level {
            concurrency,
            prompts,
            step: Step::new(format!("concurrency {concurrency}"), Place::Container(0), flags.0),
            raw_file,
        }
    }

    fn module(&self, name: &str, host: &str) -> Flags {
        Flags(self.python.to_vec()).words(argv!["-m", name, "--host", host, "--port", self.router_port.value.clone()])
    }
}
