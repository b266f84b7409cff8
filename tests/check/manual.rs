//! The rule registry, and what is made from it: `explain`, SARIF's rules and the manual's page.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use walkdir::WalkDir;

use crate::support::{Sandbox, assert_fresh, checkout};
use crate::{RECIPE, repository};

#[test]
#[cfg(feature = "results")]
fn the_rules_page_is_fresh() {
    let mut page = "\
# Rules

This page is generated from the rules' own texts. `infx-check explain RULE` says why a rule matters and how to mend its
finding, and `infx-check explain --all` prints them all.

| Rule | Reports |
|---|---|
"
    .to_owned();
    let all = Sandbox::empty().run("infx-check explain --all").exits(0).stdout;
    for rule in infx_tools::findings::registry().rules() {
        assert!(all.contains(rule.name()), "`explain --all` lacks {}", rule.name());
        page += &format!("|`{}`|{}|\n", rule.name(), rule.summary().replace('|', "\\|"));
    }
    assert_fresh("docs/rules.md", &page);
}

#[test]
fn any_rule_can_be_explained_without_a_repository() {
    let nowhere = Sandbox::empty();
    nowhere.run("infx-check explain").exits(0).prints("script-mode").prints("pr-link");
    nowhere.run("infx-check explain no-jobs").exits(0).prints("without running a job").prints("Needs `--base`");
    nowhere.run("infx-check explain history-edited").exits(0).prints("infx-changelog validate");
    nowhere.run("infx-check explain script_mode").exits(2).reports("did you mean `script-mode`?");
}

#[test]
fn the_settings_know_the_rules_of_other_crates() {
    let repository = repository();
    repository
        .write("fleets/a.yaml", "schema: 1\nfleet: a\nextends: [a.yaml]\n")
        .run("infx-check")
        .exits(1)
        .reports("error[extends-cycle]");
    repository.write("infx.yaml", "checks: {levels: {extends-cycle: warning}}");
    repository.run("infx-check").exits(0).reports("warning[extends-cycle]").reports("1 warning");
}

#[test]
fn sarif_has_each_rules_text_and_where_a_finding_ends() {
    let repository = repository();
    let log = repository.edit(RECIPE, "v1.2.0", "v1.2.1").run("infx-check --format sarif").exits(1).json();
    let (rule, result) = (&log["runs"][0]["tool"]["driver"]["rules"][0], &log["runs"][0]["results"][0]);
    assert_eq!(rule["shortDescription"]["text"], "A recipe's `model.container` is another image than its entry's.");
    assert!(rule["help"]["text"].as_str().unwrap().contains("Make the two agree"));
    let region = &result["locations"][0]["physicalLocation"]["region"];
    assert_eq!([&region["startColumn"], &region["endLine"], &region["endColumn"]], [14, 2, 32]);
}

#[test]
#[cfg(feature = "results")]
fn the_registry_has_exactly_the_rules_that_the_crates_report() {
    let registry = infx_tools::findings::registry();
    let registered: BTreeSet<String> = registry.rules().map(|rule| rule.name().to_owned()).collect();
    let reported = reported_rules();
    let missing: Vec<_> = reported.iter().filter(|(name, _)| !registered.contains(*name)).collect();
    assert!(missing.is_empty(), "add these to their crate's `RULES`: {missing:#?}");
    let unreported: Vec<_> = registered.iter().filter(|name| !reported.contains_key(*name)).collect();
    assert!(unreported.is_empty(), "nothing reports these, or not in a way that this test can see: {unreported:?}");
}

/// Each name that the product's code passes as a rule, with a file that does.
fn reported_rules() -> BTreeMap<String, String> {
    let files = ["crates", "bins"].into_iter().flat_map(|folder| WalkDir::new(checkout(folder))).map(Result::unwrap);
    let paths = files.map(|file| file.path().strip_prefix(checkout("")).unwrap().display().to_string());
    let is_product = |path: &String| path.ends_with(".rs") && !path.contains("/tests") && !path.contains("infx-bench");
    let code = |path: String| {
        let text = fs::read_to_string(checkout(&path)).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines().map(str::trim);
        (path, lines.filter(|line| !line.starts_with("//")).collect::<Vec<_>>().join(" "))
    };
    let sources: Vec<_> = paths.filter(is_product).map(code).collect();

    let mut reported = BTreeMap::new();
    for (path, code) in &sources {
        // Whatever has a parameter `rule` is called with a rule's name, as `Diagnostic`'s constructors are.
        let folder: String = path.split_inclusive('/').take(2).collect();
        let near =
            || sources.iter().filter(|(other, _)| other.starts_with(&folder) || other.ends_with("source/src/json.rs"));
        let mut takers = BTreeSet::from_iter(near().flat_map(|(_, code)| rule_takers(code, "fn ", "(")));
        takers.extend(["Diagnostic::error", "Diagnostic::warning", "Diagnostic::note"].map(|name| (name, 0)));
        takers.extend(rule_takers(code, "let ", " = |").into_iter().chain([("Diagnostic::new", 1), ("Breach", 0)]));
        let arguments = takers.iter().flat_map(|&(name, position)| {
            let calls = code.match_indices(name).filter(|(at, _)| !code[..*at].ends_with(is_in_name));
            calls.filter_map(move |(at, _)| items(code[at + name.len()..].strip_prefix('(')?).get(position).copied())
        });
        let mut names = Vec::new();
        for argument in arguments {
            let name = argument.rsplit("::").next().unwrap();
            if argument.starts_with('"') || argument.starts_with("if ") {
                names.extend(literals(argument));
            } else if name.starts_with(char::is_uppercase) {
                // A constant of the module that it names, of this file, or of one nearby.
                let starts = ["&str", "&'static str"].map(|it| format!("const {name}: {it} = "));
                let starts = starts.into_iter().chain([format!(" {name} = ")]).collect::<Vec<_>>();
                let module = argument.split_once("::").map(|(module, _)| format!("/{module}.rs"));
                let named = near().filter(|(other, _)| module.as_ref().is_some_and(|it| other.ends_with(it)));
                let mut files = named.map(|(_, code)| code).chain([code]).chain(near().map(|(_, code)| code));
                let file =
                    files.find(|code| starts.iter().any(|start| code.contains(start))).map_or("", String::as_str);
                let values = starts.iter().flat_map(|start| file.split(start).skip(1)).collect::<Vec<_>>();
                names.extend(values.into_iter().filter_map(|rest| literals(rest.split([';', ',']).next()?).next()));
            }
        }
        let values = |start| code.split(start).skip(1).map(|rest| rest.split("; ").next().unwrap());
        names.extend(values("let rule = ").filter(|value| !value.starts_with('|')).flat_map(literals));
        let tuples = values("let (rule, ").flat_map(|value| value.match_indices("(\"").map(|(at, _)| &value[at + 1..]));
        names.extend(tuples.flat_map(|tuple| literals(tuple.split(',').next().unwrap())));
        names.extend(code.split("rule! {").skip(1).filter_map(|rest| literals(rest).next()));
        reported.extend(names.into_iter().map(|name| (name.to_owned(), path.clone())));
    }
    reported
}

/// The functions or closures that have a parameter `rule`, with its position. Their names stand between the two texts.
fn rule_takers<'a>(code: &'a str, before: &str, after: &str) -> Vec<(&'a str, usize)> {
    let position = |parameters| {
        let mut parameters = items(parameters).into_iter().filter(|it| !it.ends_with("self"));
        parameters.position(|it| it == "rule" || it == "rule: &'static str")
    };
    let all = code.split(before).skip(1).filter_map(|rest| rest.split_once(after));
    let all = all.map(|(name, rest)| (name.trim_start_matches("mut ").split('<').next().unwrap(), rest));
    all.filter(|(name, _)| *name != "new").filter_map(|(name, rest)| Some((name, position(rest)?))).collect()
}

/// The items of the list that `text` begins inside.
fn items(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, sign) in text.char_indices() {
        if depth == 0 && ",)|".contains(sign) {
            items.push(text[start..at].trim());
            start = at + 1;
            if sign != ',' {
                break;
            }
        }
        depth += i32::from("([{".contains(sign)) - i32::from(")]}".contains(sign));
    }
    items
}

/// The string literals that are spelled as a rule's name is.
fn literals(code: &str) -> impl Iterator<Item = &str> {
    let is_name = |text: &&str| !text.is_empty() && text.chars().all(|it| it.is_ascii_lowercase() || it == '-');
    code.split('"').skip(1).step_by(2).filter(is_name)
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}
