//! The engines, one a file. To add one, write its file and list it in [`ALL`].

mod atom;
mod sglang;
mod trtllm;
mod vllm;

use super::Server;
use super::arguments::Arguments;

pub(super) const ALL: [Engine; 4] = [atom::ENGINE, sglang::ENGINE, trtllm::ENGINE, vllm::ENGINE];

#[derive(Clone, Copy)]
pub(super) struct Engine {
    /// Its name in recipes.
    pub name: &'static str,
    /// The words that start its server: a program and its subcommand, or a Python module.
    pub commands: &'static [&'static [&'static str]],
    /// The flags that name a YAML file of further arguments.
    pub config_flags: &'static [&'static str],
    /// The arguments whose value is JSON that `read` looks into.
    pub structured: &'static [&'static str],
    /// A command's first plain word is given as `model`.
    pub read: fn(&Arguments<'_>) -> Server,
}
