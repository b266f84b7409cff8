//! The server that a single-node script starts for one job.

use std::collections::HashSet;

use infx_config::recipe::Role;
use infx_source::{Location, Source};

use super::arguments::{Arguments, Setting, normal};
use super::engines::{self, Engine};
use super::{Fact, Group, Server};
use crate::shell::trace::text::{self, Text};
use crate::shell::trace::{self, Call, Surroundings};
use crate::shell::{Script, assignment_in};

/// Programs that start the command in their arguments. So does any `python`.
const WRAPPERS: [&str; 20] = [
    "apptainer",
    "command",
    "conda",
    "docker",
    "env",
    "exec",
    "mpirun",
    "nohup",
    "nsys",
    "numactl",
    "podman",
    "setsid",
    "singularity",
    "srun",
    "stdbuf",
    "sudo",
    "taskset",
    "time",
    "timeout",
    "uv",
];

/// How the names of flags that take a value end. An unquoted unknown after any other flag may be further flags.
const VALUE_ENDINGS: [&str; 22] = [
    "backend",
    "bs",
    "config",
    "dir",
    "dp",
    "ep",
    "fraction",
    "host",
    "len",
    "length",
    "model",
    "name",
    "options",
    "path",
    "port",
    "requests",
    "seqs",
    "size",
    "static",
    "tokens",
    "tp",
    "utilization",
];

const DEVICE_LISTS: [&str; 3] = ["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"];

/// What a script finds around itself, with the repository's other files.
pub(crate) trait Repository: Surroundings {
    /// The file at a path, which may have gaps.
    fn file(&self, path: &str) -> Option<Source>;
}

/// `None` if no start of a known engine is found. Of several starts, only what they agree on is known.
pub(crate) fn of_script(script: &Script, repository: &dyn Repository) -> Option<Group> {
    let calls = trace::calls(script, repository, |words| start_in(words).is_some());
    let servers = calls.iter().filter_map(|call| server(call, script, repository));
    let (engine, place, server) = servers.reduce(|(engine, place, a), (.., b)| (engine, place, a.agreeing(b)))?;
    let workers =
        copies(&calls, repository).map(|count| Fact { value: count, location: place, is_default: count == 1 });
    Some(Group { role: Role::Aggregated, engine: Some(engine.name), workers, server })
}

/// Whether a script holds the words that start some engine.
pub(crate) fn names_engine(script: &Script) -> bool {
    let mut commands = engines::ALL.iter().flat_map(|engine| engine.commands);
    commands.any(|words| script.source().text().contains(&words.join(" ")))
}

/// Several starts run side by side if each has its own GPUs. Otherwise they may be retries, or alternatives.
fn copies(calls: &[Call], repository: &dyn Repository) -> Option<u32> {
    let devices = |call: &Call| {
        let mut lists = DEVICE_LISTS.iter().filter_map(|name| call.variable(name, repository));
        lists.find_map(|list| Some(list.known()?.to_owned())).filter(|_| call.is_certain)
    };
    match calls {
        [only] => (!only.may_repeat).then_some(1),
        _ => {
            let lists: HashSet<String> = calls.iter().map(devices).collect::<Option<_>>()?;
            calls.len().try_into().ok().filter(|_| lists.len() == calls.len())
        }
    }
}

/// The engine that a command starts, and the positions at which its own words and its arguments begin.
fn start_in(words: &[Text]) -> Option<(Engine, usize, usize)> {
    fn file_name(word: &Text) -> &str {
        word.as_str().rsplit('/').next().unwrap_or_default()
    }
    let program = file_name(words.first()?);
    let is_wrapper = WRAPPERS.contains(&program) || program.starts_with("python") || !text::is_known(program);
    let found = (0..if is_wrapper { words.len() } else { 1 }).find_map(|at| {
        let is_here =
            |command: &&&[&str]| words[at..].iter().map(file_name).take(command.len()).eq(command.iter().copied());
        engines::ALL.into_iter().find_map(|engine| Some((engine, at, at + engine.commands.iter().find(is_here)?.len())))
    });
    found.filter(|_| !words.iter().any(|word| word.as_str().starts_with("--help")))
}

fn server(call: &Call, script: &Script, repository: &dyn Repository) -> Option<(Engine, Location, Server)> {
    let (engine, start, end) = start_in(&call.words)?;
    let place = place_of(&call.words[start]).unwrap_or_else(|| script.source().line(1));
    let variable = |name: &str| {
        let is_it = |word: &&Text| assignment_in(word.as_str()).is_some_and(|(assigned, _)| assigned == name);
        let given = call.words[..start].iter().rfind(is_it).map(|it| it.slice(name.len() + 1..it.as_str().len()));
        let value = given.or_else(|| call.variable(name, repository)).filter(|value| !value.as_str().is_empty());
        value.map_or(Setting::Absent, |value| Setting::of_text(&value, &place))
    };
    let mut arguments = Arguments::new(place.clone(), engine.structured, &variable);
    let flags = Flags::of(&call.words[end..]);
    arguments.is_open = flags.is_open;
    for Flag { name, value, place } in &flags.list {
        if engine.config_flags.contains(&normal(name).as_str()) {
            let in_repository =
                |path: &Text| repository.file(path.as_str()).map(|it| Text::written_at(it.at(0..it.text().len())));
            match value.as_ref().and_then(|path| call.file(path).or_else(|| in_repository(path))) {
                Some(content) => arguments.add_file(&content),
                None => arguments.is_open = true,
            }
        }
        let place = place.clone().unwrap_or_else(|| script.source().line(1));
        match value {
            Some(path) if matches!(normal(name).as_str(), "model" | "model-path") => {
                arguments.add_weights(name, path, &place)
            }
            _ => arguments.add_flag(name, value.as_ref(), &place),
        }
    }
    let server = (engine.read)(&arguments);
    Some((engine, place.clone(), server))
}

fn place_of(word: &Text) -> Option<Location> {
    word.locate(0..word.as_str().len())
}

/// A command's arguments.
struct Flags {
    list: Vec<Flag>,
    /// Whether an unknown word may be any flag.
    is_open: bool,
}

struct Flag {
    name: String,
    /// `None` if the flag may be absent.
    value: Option<Text>,
    place: Option<Location>,
}

impl Flags {
    fn of(words: &[Text]) -> Self {
        let is_doubtful = |word: &Text| text::split_maybe(word.as_str()).0;
        let mut flags = Self { list: Vec::new(), is_open: false };
        let mut rest = words;
        while let [word, after @ ..] = rest {
            let (values, next) = after.split_at(after.iter().take_while(|it| !is_flag(it)).count());
            let written = text::split_maybe(word.as_str()).1;
            let (name, mut values) = match written.split_once('=') {
                _ if !is_flag(word) => ("model", rest[..=values.len()].to_vec()),
                Some((name, value)) => {
                    let attached = word.slice(word.as_str().len() - value.len()..word.as_str().len());
                    (name, [&[attached], values].concat())
                }
                None if takes_value(written) && !values.is_empty() => (written, values.to_vec()),
                None => match (values, written.strip_prefix("--no-")) {
                    (_, Some(name)) => (name, [&[Text::new("false")], values].concat()),
                    ([value, ..], _) if !value.may_split() && !is_doubtful(value) && !is_switch(written) => {
                        (written, values.to_vec())
                    }
                    _ => (written, [&[Text::new("true")], values].concat()),
                },
            };
            // The alternatives of an unknown value are words of their own.
            let own = values.iter().take_while(|it| is_doubtful(it)).count().max(1);
            let others = values.split_off(own.min(values.len()));
            flags.is_open |= !text::is_known(name) || others.iter().any(|it| text::starts_unknown(it.as_str()));
            // The weights may stand after a flag. Put first, they give way to any that are named outright.
            if let Some(path) = others.iter().find(|it| is_bare_path(it)).filter(|_| !name.ends_with("name")) {
                flags
                    .list
                    .insert(0, Flag { name: "model".to_owned(), value: Some(path.clone()), place: place_of(path) });
            }
            let value = values.into_iter().next().filter(|_| !is_doubtful(word));
            flags.list.push(Flag { name: name.to_owned(), value, place: place_of(word) });
            rest = next;
        }
        flags
    }
}

fn is_flag(word: &Text) -> bool {
    let name = text::split_maybe(word.as_str()).1.strip_prefix('-');
    name.is_some_and(|name| !name.is_empty() && !name.starts_with(|first: char| first.is_ascii_digit()))
}

fn is_bare_path(word: &Text) -> bool {
    word.known().is_some_and(|text| text.contains('/') && !text.contains(['=', ':']))
}

fn takes_value(flag: &str) -> bool {
    !is_switch(flag) && VALUE_ENDINGS.contains(&flag.rsplit(['-', '_', '.']).next().unwrap_or_default())
}

fn is_switch(flag: &str) -> bool {
    flag.contains("enable") || flag.contains("disable") || flag.contains("trust")
}
