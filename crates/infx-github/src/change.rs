//! Whether a pull request makes the same change at two of its commits, whatever its base has done meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::model::Commit;

/// GitHub lists no more files of a comparison, and does not say when it has left some out.
pub(crate) const MAX_FILES: usize = 300;

/// How a commit differs from its merge base.
#[derive(Debug, Deserialize)]
pub(crate) struct Change {
    merge_base_commit: Option<Commit>,
    files: Option<Vec<File>>,
}

#[derive(Debug, Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
    status: String,
    sha: Option<String>,
    /// A binary or very large change has none.
    patch: Option<String>,
}

impl Change {
    /// The files that are not changed alike in both, apart from the changelog and Markdown. `None` if a list is cut off.
    pub(crate) fn differences(&self, other: &Self, changelog: &str) -> Option<Vec<String>> {
        let (ours, theirs) = (self.measured_files(changelog)?, other.measured_files(changelog)?);
        // From one base, the same lines give other content only if they have moved, say to another config.
        let same_base = self.merge_base().is_some() && self.merge_base() == other.merge_base();
        let is_alike = |name: &&str| ours.get(name).zip(theirs.get(name)).is_some_and(|(a, b)| a.is_like(b, same_base));
        let names: BTreeSet<&str> = ours.keys().chain(theirs.keys()).copied().collect();
        Some(names.into_iter().filter(|name| !is_alike(name)).map(str::to_owned).collect())
    }

    fn merge_base(&self) -> Option<&str> {
        self.merge_base_commit.as_ref().map(|commit| commit.sha.as_str())
    }

    fn measured_files(&self, changelog: &str) -> Option<BTreeMap<&str, &File>> {
        let nested = format!("{}/{changelog}", infx_config::project::FOLDER);
        let matters = |name: &String| name != changelog && *name != nested && !name.ends_with(".md");
        let files = self.files.as_ref().filter(|files| files.len() < MAX_FILES)?.iter();
        let files = files.filter(|file| matters(&file.filename) || file.previous_filename.iter().any(matters));
        Some(files.map(|file| (file.filename.as_str(), file)).collect())
    }
}

impl File {
    fn is_like(&self, other: &Self, same_base: bool) -> bool {
        let same_lines = || self.changed_lines().is_some() && self.changed_lines() == other.changed_lines();
        let same_content = match (&self.sha, &other.sha) {
            (Some(ours), Some(theirs)) => ours == theirs || (!same_base && same_lines()),
            _ => same_lines(),
        };
        same_content && self.status == other.status && self.previous_filename == other.previous_filename
    }

    fn changed_lines(&self) -> Option<Vec<&str>> {
        Some(self.patch.as_ref()?.split('\n').filter(|line| line.starts_with(['+', '-'])).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn differences(ours: (&str, Value), theirs: (&str, Value)) -> Option<Vec<String>> {
        let change = |(base, files)| -> Change {
            serde_json::from_value(json!({"merge_base_commit": {"sha": base}, "files": files})).unwrap()
        };
        change(ours).differences(&change(theirs), "log.yaml")
    }

    fn file(name: &str, blob: &str, patch: Option<&str>) -> Value {
        json!({"filename": name, "status": "modified", "sha": blob, "patch": patch})
    }

    #[test]
    fn the_same_lines_in_another_place_differ_unless_the_base_has_moved() {
        let at = |line, blob| json!([file("m.yaml", blob, Some(&format!("@@ -{line} +{line} @@\n-v1\n+v2")))]);
        assert_eq!(differences(("old", at(3, "a")), ("old", at(9, "b"))).unwrap(), ["m.yaml"]);
        assert!(differences(("old", at(3, "a")), ("new", at(9, "b"))).unwrap().is_empty());
    }

    #[test]
    fn what_cannot_be_seen_counts_as_changed() {
        let binary = |blob| json!([file("w.bin", blob, None)]);
        assert!(differences(("old", binary("a")), ("new", binary("a"))).unwrap().is_empty());
        assert_eq!(differences(("old", binary("a")), ("new", binary("b"))).unwrap(), ["w.bin"]);
        let many = |count| (0..count).map(|n| file(&format!("{n}.md"), "a", None)).collect::<Value>();
        assert_eq!(differences(("old", many(299)), ("old", many(1))), Some(vec![]));
        assert_eq!(differences(("old", many(300)), ("old", many(1))), None);
        assert_eq!(differences(("old", many(1)), ("old", Value::Null)), None);
    }

    #[test]
    fn only_the_changelog_and_markdown_are_ignored() {
        let renamed = json!({"filename": "run.md", "previous_filename": "run.sh", "status": "renamed", "sha": "a"});
        let files =
            json!([file("log.yaml", "a", None), file("a/log.yaml", "a", None), file("a/b.md", "a", None), renamed]);
        assert_eq!(differences(("old", json!([])), ("old", files)).unwrap(), ["a/log.yaml", "run.md"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Default::default() })]

        #[test]
        fn context_never_matters_and_any_other_changed_line_does(
            lines in prop::collection::vec("[-+][-+ a\r]{0,3}", 1..6), context in "( [-+a]{0,3}\n){0,3}", extra in "[-+]a?",
        ) {
            let change = |blob, patch: String| json!([file("run.sh", blob, Some(&patch))]);
            let ours = || ("old", change("a", lines.join("\n")));
            let moved = format!("@@ -7 +7 @@\n{context}{}", lines.join(&format!("\n{context}")));
            prop_assert!(differences(ours(), ("new", change("b", moved.clone()))).unwrap().is_empty());
            prop_assert_eq!(differences(ours(), ("new", change("b", format!("{moved}\n{extra}")))).unwrap(), ["run.sh"]);
        }
    }
}
