//! `init`: a new benchmark repository.

use std::path::{Path, PathBuf};

use infx_config::init::{Engine, Starter};
use infx_tools::{Outcome, edit, output};

const INSTALL: &str = ".github/actions/install-infx/action.yml";

/// The example workflows, and where each goes.
const WORKFLOWS: [(&str, &str); 9] = [
    (INSTALL, include_str!("../../examples/actions/install-infx/action.yml")),
    (".github/workflows/gate.yml", include_str!("../../examples/workflows/gate.yml")),
    (".github/workflows/run-sweep.yml", include_str!("../../examples/workflows/run-sweep.yml")),
    (".github/workflows/commands.yml", include_str!("../../examples/workflows/commands.yml")),
    (".github/workflows/signoff.yml", include_str!("../../examples/workflows/signoff.yml")),
    (".github/workflows/merge.yml", include_str!("../../examples/workflows/merge.yml")),
    (".github/workflows/nightly.yml", include_str!("../../examples/workflows/nightly.yml")),
    (".github/workflows/outdated.yml", include_str!("../../examples/workflows/outdated.yml")),
    (".github/actions/sweep/action.yml", include_str!("../../examples/actions/sweep/action.yml")),
];

/// Write the smallest benchmark repository, and print the two commands that sweep it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-config init --engine vllm --model Qwen/Qwen3-8B --slurm --hook")]
pub(crate) struct Init {
    /// The folder, which is made if need be [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The server to measure, which jobs find on PATH
    #[arg(long, value_enum, default_value_t = Server::Sim)]
    engine: Server,
    /// The model's hub id or path [default: a small one]
    #[arg(long)]
    model: Option<String>,
    /// The weights' precision, which labels the results [default: bf16, or q8 for llama.cpp]
    #[arg(long)]
    precision: Option<String>,
    /// The hub id or folder of the tokenizer, if the model has none, as a GGUF file does not
    #[arg(long)]
    tokenizer: Option<String>,
    /// Run jobs through Slurm
    #[arg(long)]
    slurm: bool,
    /// Run them in this Slurm partition
    #[arg(long, value_name = "NAME")]
    partition: Option<String>,
    /// Add a pre-commit hook that runs infx-check
    #[arg(long)]
    hook: bool,
    /// Add the GitHub workflows
    #[arg(long)]
    workflows: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Server {
    /// The simulated server, which needs no model or GPU
    Sim,
    Vllm,
    Sglang,
    #[value(name = "llama.cpp", aliases = ["llama-cpp", "llamacpp"])]
    LlamaCpp,
}

impl Init {
    pub(crate) fn run(self, root: Option<&Path>) -> anyhow::Result<Outcome> {
        let mut starter = Starter::default();
        starter.engine = match self.engine {
            Server::Sim => Engine::Simulated,
            Server::Vllm => Engine::Vllm,
            Server::Sglang => Engine::Sglang,
            Server::LlamaCpp => Engine::LlamaCpp,
        };
        (starter.model, starter.tokenizer) = (self.model.map(absolute), self.tokenizer.map(absolute));
        (starter.precision, starter.hook) = (self.precision, self.hook);
        (starter.slurm, starter.partition) = (self.slurm || self.partition.is_some(), self.partition);
        let workflows = WORKFLOWS.into_iter().filter(|_| self.workflows);
        starter.more_files = workflows.map(|(path, text)| (path.into(), text.into())).collect();

        let folder = self.folder.as_deref().or(root);
        let started = edit::uninterrupted(|| starter.write(folder.unwrap_or(Path::new("."))))??;
        started.files.iter().for_each(|path| output::status(format_args!("wrote {path}")));
        if self.hook {
            output::note("to turn the hook on, run `pre-commit install`");
        }
        if self.workflows {
            output::note(format_args!("in {INSTALL}, set the address and the commit to install infx from"));
        }
        if !started.existed {
            output::status("\nThese two commands list the jobs, run them and write a report:");
            output::print(next_commands(folder)?)?;
        }
        Ok(Outcome::Passed)
    }
}

/// Jobs run in their own folders, where a relative path would lead nowhere.
fn absolute(name: String) -> String {
    let path = Some(Path::new(&name)).filter(|path| path.exists()).and_then(|path| std::path::absolute(path).ok());
    path.map_or(name, |path| path.to_string_lossy().into_owned())
}

fn next_commands(folder: Option<&Path>) -> anyhow::Result<String> {
    let (root, within) = match folder {
        Some(folder) => {
            let folder = shlex::try_quote(&folder.to_string_lossy())?.into_owned();
            (format!(" --root {folder}"), format!("{folder}/"))
        }
        None => Default::default(),
    };
    Ok(format!(
        "infx-matrix full-sweep{root} > {within}matrix.json\n\
         infx-launch sweep{root} {within}matrix.json --out {within}results\n"
    ))
}
