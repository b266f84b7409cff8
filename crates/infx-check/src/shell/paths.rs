//! The repository's files that a script sources, runs or reads.

use indexmap::IndexSet;
use infx_source::Files;

use super::{Script, Word};

const SCRIPT_ENDINGS: [&str; 4] = [".sh", ".bash", ".slurm", ".sbatch"];
const DATA_ENDINGS: [&str; 8] = [".py", ".jinja", ".yaml", ".yml", ".json", ".env", ".patch", ".diff"];

/// Where launchers mount the repository in a container.
const MOUNT: &str = "/workspace/";

pub(crate) fn is_script(path: &str) -> bool {
    SCRIPT_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// What follows a word's last variable is tried from the script's folder, from those it changes to, and from the root.
pub(crate) fn files_named_by(script: &Script, files: &dyn Files) -> Vec<String> {
    let own_folder = script.path().rsplit_once('/').map_or("", |(folder, _)| folder);
    let mut folders = IndexSet::from([own_folder.to_owned()]);
    for target in script.commands().iter().filter(|it| it.program() == "cd").filter_map(|it| it.arguments().first()) {
        folders.extend(relative_part(target).and_then(|part| find(part, [own_folder, ""], files)));
    }
    folders.insert(String::new());

    let commands = script.commands().iter().filter(|command| !command.is_message());
    let words = commands.flat_map(|command| command.words().chain(command.redirected_files()));
    let is_file_name = |part: &&str| is_script(part) || DATA_ENDINGS.iter().any(|ending| part.ends_with(ending));
    let parts: IndexSet<&str> = words.filter_map(relative_part).filter(is_file_name).collect();
    let found = parts.into_iter().filter_map(|part| find(part, folders.iter().map(String::as_str), files));
    found.filter(|path| path != script.path()).collect::<IndexSet<_>>().into_iter().collect()
}

fn relative_part(word: &Word) -> Option<&str> {
    if !word.is_literal() {
        return word.literal_tail().strip_prefix('/');
    }
    let path = word.text.rsplit(['=', ' ']).next()?;
    path.strip_prefix(MOUNT).or(Some(path)).filter(|path| !path.starts_with('/'))
}

fn find<'a>(part: &str, folders: impl IntoIterator<Item = &'a str>, files: &dyn Files) -> Option<String> {
    folders.into_iter().filter_map(|folder| join(folder, part)).find(|path| files.exists(path))
}

/// `None` for a path that leaves the repository.
fn join(folder: &str, part: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in folder.split('/').chain(part.split('/')) {
        match name {
            "" | "." => {}
            ".." => names.truncate(names.len().checked_sub(1)?),
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}
