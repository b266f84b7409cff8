//! InferenceX's layouts that infx does not read. Each gets one message, not an error for each of its fields.

use infx_source::yaml::{Document, Node, Value};
use infx_source::{Diagnostic, Files, Location};

use crate::edition::{NOVEMBER_FIELD, find_key};
use crate::{Edition, project};

const RULE: &str = "unsupported-layout";
const JUNE_FOLDER: &str = ".github/configs";

/// Why a repository has no master file where the settings say.
pub(crate) fn without_masters(files: &dyn Files) -> Option<Diagnostic> {
    let nested = format!("{}/configs", project::FOLDER);
    if files.exists(&nested) {
        let message = format!("the project is in `{}/`, not at the top of the checkout", project::FOLDER);
        let help = "use that folder as the root; it must hold `configs/runners.yaml`";
        return Some(Diagnostic::error(RULE, Location::file_start(nested), message).with_help(help));
    }
    let runners = format!("{JUNE_FOLDER}/runners.yaml");
    files.exists(&runners).then(|| june(Location::file_start(runners), &format!("the folder `{JUNE_FOLDER}/`")))
}

/// The first sign that these files are not of `edition`'s layout.
pub(crate) fn in_files(masters: &[&Document], runners: &[&Document], edition: Edition) -> Option<Diagnostic> {
    let earlier = masters.iter().find_map(|master| june_master(master));
    let earlier = earlier.or_else(|| runners.iter().find_map(|runners| june_runners(runners)));
    if earlier.is_some() || edition.binds_recipes() {
        return earlier;
    }
    let in_masters = |name| masters.iter().find_map(|master| find_key(master, name));
    if let Some(key) = in_masters(NOVEMBER_FIELD) {
        let message = format!("`{NOVEMBER_FIELD}` belongs to edition 2026-11, and the edition in use is {edition}");
        let help = "remove `edition` from infx.yaml and from the command line, or set it to 2026-11";
        return Some(Diagnostic::error("edition", key.location(), message).with_help(help));
    }
    let clusters = || runners.iter().find_map(|runners| Some(runners.root().entry("clusters")?.0));
    let key = in_masters("srt-recipe-dir").or_else(clusters)?;
    let message = format!(
        "`{}` with no `{NOVEMBER_FIELD}` is InferenceX's layout of October 2026, which infx does not read",
        key.text()
    );
    Some(
        Diagnostic::error(RULE, key.location(), message).with_help("merge InferenceX's main, which is edition 2026-11"),
    )
}

/// Elsewhere than in June's folder, a stray `offloading` is more likely a slip for `kv-offloading`.
fn june_master(master: &Document) -> Option<Diagnostic> {
    let key = master.source().path().contains(JUNE_FOLDER).then(|| find_key(master, "offloading"))??;
    Some(june(key.location(), "`offloading`"))
}

fn june_runners(runners: &Document) -> Option<Diagnostic> {
    let is_label = |(key, names): (Node<'_>, Node<'_>)| key.text() != "labels" && names.value() == Value::List;
    let (first, _) = runners.root().entries().next().filter(|_| runners.root().entries().all(is_label))?;
    Some(june(first.location(), "a runners file without `labels`"))
}

fn june(location: Location, sign: &str) -> Diagnostic {
    let message = format!("{sign} belongs to InferenceX's layout of June 2026, an earlier one than infx reads");
    Diagnostic::error(RULE, location, message)
        .with_help("merge InferenceX's main; infx reads the editions 2026-08, 2026-09 and 2026-11")
}
