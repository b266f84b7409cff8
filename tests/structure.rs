//! The shape of the crates, as `docs/architecture.md` describes it.
#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// For each top-level module of a crate, the others that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    product.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The first segment of the path at the start of `text`, or of each path in a `{group}`.
fn first_segments(text: &str) -> Vec<&str> {
    let mut starts = vec![text];
    let mut depth = 0;
    for (at, letter) in text.char_indices() {
        match letter {
            '{' => depth += 1,
            '}' => depth -= 1,
            ',' if depth == 1 => starts.push(&text[at..]),
            _ => {}
        }
        if depth == 0 {
            break;
        }
    }
    starts.into_iter().filter(|rest| !rest.starts_with(",\n}")).filter_map(|rest| words(rest).next()).collect()
}

fn imports(source: &Path) -> Imports {
    let root = code(&source.join("lib.rs"));
    // `crate::Name` is an import of the module from which the root re-exports it.
    let mut owners = BTreeMap::new();
    for export in root.split("use ").skip(1).map(|rest| rest.split(';').next().unwrap()) {
        let mut path = words(export).filter(|&word| word != "crate");
        let module = path.next().unwrap();
        owners.extend(path.map(|name| (name, module)));
    }
    let mut imports = Imports::new();
    for entry in WalkDir::new(source).into_iter().map(Result::unwrap) {
        let relative = entry.path().strip_prefix(source).unwrap().to_str().unwrap();
        let Some(path) = relative.strip_suffix(".rs").filter(|path| !path.ends_with("tests")) else { continue };
        let module = path.trim_end_matches("/mod");
        let code = code(entry.path()).replace(&"super::".repeat(module.split('/').count()), "crate::");
        let named = code.split("crate::").skip(1).flat_map(first_segments);
        let is_module = |name: &str| root.contains(&format!("mod {name};"));
        let used = named.filter_map(|name| if is_module(name) { Some(name) } else { owners.get(name).copied() });
        let top = module.split('/').next().unwrap();
        imports.entry(top.to_owned()).or_default().extend(used.filter(|&name| name != top).map(str::to_owned));
    }
    imports
}

/// A chain of imports that leads from the last of `chain` back to its first.
fn circle<'a>(imports: &'a Imports, chain: Vec<&'a str>) -> Option<Vec<&'a str>> {
    imports.get(*chain.last()?)?.iter().map(String::as_str).find_map(|next| {
        let longer = [&chain[..], &[next]].concat();
        match chain.iter().position(|&seen| seen == next) {
            Some(place) => (place == 0).then_some(longer),
            None => circle(imports, longer),
        }
    })
}

fn circles(source: &Path) -> Vec<String> {
    let imports = imports(source);
    let folders = imports.keys().filter(|module| source.join(module).is_dir());
    let found = folders.filter_map(|folder| circle(&imports, vec![folder]));
    found.map(|circle| format!("{}: {}", source.display(), circle.join(" -> "))).collect()
}

#[test]
fn no_import_circle_crosses_folders() {
    let crates = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("crates")).unwrap();
    let found: Vec<String> = crates.flat_map(|folder| circles(&folder.unwrap().path().join("src"))).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_circle_through_a_re_export_is_seen() {
    let folder = tempfile::tempdir().unwrap();
    let write = |file: &str, text: &str| fs::write(folder.path().join(file), text).unwrap();
    fs::create_dir(folder.path().join("plan")).unwrap();
    write("lib.rs", "mod plan;\nmod run;\npub use run::{Record, Run};\n");
    write("run.rs", "use super::plan::Plan;\n");
    write("plan/mod.rs", "// use crate::Run;\n");
    assert!(circles(folder.path()).is_empty());
    write("plan/step.rs", "use crate::{plan::Plan, Run};\n");
    assert!(circles(folder.path())[0].ends_with("plan -> run -> plan"));
}
