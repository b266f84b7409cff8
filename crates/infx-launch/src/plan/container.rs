//! Containers: the arguments that put a command inside one.

use infx_config::image::Image;
use serde::Serialize;

use super::PlanError;
use super::planner::Planner;
use super::step::Step;
use crate::profile::merge::Origin;
use crate::profile::model::{self, ContainerKind, entries, items};
use crate::text::{Deferred, Text, argv, text};

/// Marks the containers of one run. No other is ever removed.
pub(crate) const RUN_LABEL: &str = "infx.run";
/// What benchmark scripts read, though no row sets it. Other runtimes inherit these, and Docker must be told.
const SCRIPT_OPTIONS: &str = "PROFILE SGLANG_TORCH_PROFILER_DIR VLLM_TORCH_PROFILER_DIR VLLM_RPC_TIMEOUT MODEL_PATH \
                              DP_SIZE NUM_SPEC_TOKENS EVAL_MAX_MODEL_LEN GPU_MEM_UTIL";

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Mount {
    pub(crate) from: Text,
    pub(crate) to: Text,
    pub(crate) read_only: bool,
    pub(crate) origin: Origin,
}

impl Mount {
    /// A mount that the launcher adds by itself.
    pub(crate) fn new(from: impl Into<Text>, to: impl Into<Text>, read_only: bool) -> Self {
        Self { from: from.into(), to: to.into(), read_only, origin: Origin::Launcher }
    }

    pub(crate) fn argument(&self) -> Text {
        text![&self.from, ":", &self.to, if self.read_only { ":ro" } else { "" }]
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Container {
    None,
    Docker(Docker),
    Pyxis { image: Text, options: Vec<Text> },
}

/// Docker or Podman.
#[derive(Clone, Debug)]
pub(crate) struct Docker {
    pub(crate) engine: Vec<String>,
    pub(crate) image: String,
    options: Vec<Text>,
    forward: Vec<String>,
}

impl Docker {
    pub(crate) fn command(&self, arguments: Vec<Text>) -> Vec<Text> {
        self.engine.iter().map(Text::from).chain(arguments).collect()
    }

    /// Variables go by name alone, so that no value is quoted, split or seen in a process list.
    pub(super) fn run<'a>(
        &'a self,
        step: &'a Step,
        mounts: &[Mount],
        folder: &Text,
        variables: impl Iterator<Item = &'a str>,
    ) -> Vec<Text> {
        let suffix = step.label.replace(|character: char| !character.is_ascii_alphanumeric(), "-");
        let mut line = self.command(argv!["run", "--rm", text!["--name=infx-", Deferred::RunId, "-", suffix]]);
        line.push(text![format!("--label={RUN_LABEL}="), Deferred::RunId]);
        line.extend_from_slice(&self.options);
        line.extend(mounts.iter().map(|mount| text!["--volume=", mount.argument()]));
        line.push(text!["--workdir=", folder]);
        let own = step.env.iter().map(|(name, _)| name).chain(&self.forward).map(String::as_str);
        let names: indexmap::IndexSet<_> = variables.chain(own).collect();
        line.extend(names.into_iter().map(|name| text!["--env=", name]));
        let mut words = step.argv.iter().cloned();
        line.extend([text!["--entrypoint=", words.next().unwrap_or_default()], Text::from(&self.image)]);
        line.extend(words);
        line
    }
}

impl Container {
    /// What `srun` needs to run a task in the container.
    pub(super) fn srun_options(&self, mounts: &[Mount], folder: &Text) -> Vec<Text> {
        let Self::Pyxis { image, options } = self else { return Vec::new() };
        let mounts = Text::join(mounts.iter().map(Mount::argument), ",");
        let mut line = vec![text!["--container-image=", image], text!["--container-mounts=", mounts]];
        line.extend([text!["--container-workdir=", folder], "--no-container-entrypoint".into()]);
        line.extend_from_slice(options);
        line
    }
}

impl Planner<'_> {
    pub(crate) fn container_kind(&self) -> ContainerKind {
        self.settings.container.as_ref().and_then(|container| container.kind).unwrap_or_default()
    }

    pub(super) fn container(&mut self) -> Result<Container, PlanError> {
        let Some(section) = &self.settings.container else { return Ok(Container::None) };
        match self.container_kind() {
            ContainerKind::None => Ok(Container::None),
            ContainerKind::Docker => self.docker(section, "docker").map(Container::Docker),
            ContainerKind::Podman => self.docker(section, "podman").map(Container::Docker),
            ContainerKind::Pyxis => self.pyxis(section),
        }
    }

    fn docker(&self, section: &model::Container, program: &str) -> Result<Docker, PlanError> {
        let stated = self.literals(&section.command.as_ref().map(|words| words.to_vec()))?;
        let Image::Remote(reference) = super::image::parse(&self.image.name)? else {
            return Err(PlanError::Refused(format!("{program} cannot run the image file {}", self.image.name)));
        };
        let inherited = SCRIPT_OPTIONS.split(' ').filter(|name| self.host.variable(name).is_some());
        Ok(Docker {
            engine: if stated.is_empty() { vec![program.to_owned()] } else { stated },
            image: reference.docker(),
            options: [self.expand_given(&section.args)?, self.container_args.clone()].concat(),
            forward: items(&section.forward).iter().map(|name| &*name.0).chain(inherited).map(Into::into).collect(),
        })
    }

    fn pyxis(&mut self, section: &model::Container) -> Result<Container, PlanError> {
        let switches = [
            (section.home, "--container-mount-home", "--no-container-mount-home"),
            (section.root, "--container-remap-root", "--no-container-remap-root"),
            (section.writable, "--container-writable", "--container-readonly"),
        ];
        let switch = |(wanted, on, off): (Option<bool>, &str, &str)| Some(Text::from(if wanted? { on } else { off }));
        let mut options: Vec<_> = switches.into_iter().filter_map(switch).collect();
        if let Some(name) = &section.name {
            options.push(text!["--container-name=", self.expand(name)?]);
        }
        options.extend(self.expand_given(&section.args)?);
        Ok(Container::Pyxis { image: self.pyxis_image(&self.image.name.clone())?, options })
    }

    /// The profile's mounts, and the model's folder if it asks for that. A host path that comes out empty is skipped.
    pub(crate) fn profile_mounts(&self) -> Result<Vec<Mount>, PlanError> {
        let mut mounts = Vec::new();
        for (target, mount) in entries(&self.settings.mounts) {
            let (source, read_only) = match mount {
                model::Mount::Path(source) => (source, false),
                model::Mount::Detailed { from, read_only } => (from, read_only.unwrap_or(false)),
            };
            let (from, to) = (self.expand(source)?, self.expand(target)?);
            if from.is_empty() {
                continue;
            }
            if !is_absolute(&to) {
                return Err(self.refuse(&["mounts", target], format!("the mount point `{to}` is not an absolute path")));
            }
            let from = if is_absolute(&from) { from } else { text![self.workspace, "/", from] };
            mounts.push(Mount { from, to, read_only, origin: self.origin(&["mounts", target]) });
        }
        if self.settings.model.as_ref().is_some_and(|model| model.mount == Some(true))
            && let Some(path) = self.model_path()?
        {
            mounts.push(Mount { origin: self.origin(&["model", "mount"]), ..Mount::new(&path, &path, false) });
        }
        Ok(mounts)
    }

    /// Neither syntax for mounts can escape its separators, and pyxis writes paths into a shell script.
    pub(super) fn check_mountable(&self, path: &str) -> Result<(), PlanError> {
        let (engine, forbidden) = match self.container_kind() {
            ContainerKind::Pyxis => ("pyxis", ":,\"$`\\\n"),
            _ => ("the container engine", ":"),
        };
        match path.chars().find(|character| forbidden.contains(*character)) {
            Some(character) => {
                Err(PlanError::Refused(format!("{engine} cannot mount {path}, because of the {character:?}")))
            }
            None => Ok(()),
        }
    }
}

fn is_absolute(path: &Text) -> bool {
    path.to_string().starts_with('/') || path.mentions(&Deferred::ModelPath)
}
