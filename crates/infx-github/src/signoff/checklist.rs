//! The reviewer's comment: its boxes (check 5), and the links and exceptions in its detail section (check 3).

use std::collections::BTreeSet;

use infx_http::Url;
use infx_source::suggest::excerpt;
use jiff::Timestamp;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Deserialize;

use super::page::Check;
use crate::markdown::{prose_lines, without_comments};
use crate::model::Comment;
use crate::{Client, Error};

pub(super) const TEMPLATE: &str = "docs/PR_REVIEW_CHECKLIST.md";
const PHRASE: &str = "As a PR reviewer and CODEOWNER";
const DETAIL_HEADING: &str = "additional detail";
const RECIPE_REPOSITORIES: [&str; 2] = ["vllm-project/recipes", "sgl-project/sglang"];
/// How many linked pull requests are looked up.
const MAX_LINKS: usize = 20;

#[derive(Debug)]
pub(super) struct SignOff {
    pub comment: Comment,
}

#[derive(Debug)]
struct CheckBox {
    is_ticked: bool,
    /// Without case, punctuation or the targets of links, which copying changes.
    words: Vec<String>,
}

impl SignOff {
    /// Each person's newest sign-off among comments and reviews, newest first. A quoted one is not the author's own.
    pub(super) fn among(comments: impl IntoIterator<Item = Comment>) -> Vec<Self> {
        let is_signed = |it: &Comment| {
            it.user.as_ref().is_some_and(|user| user.kind != "Bot")
                && !matches!(it.state.as_deref(), Some("PENDING" | "DISMISSED"))
                && prose_lines(it.text()).any(|line| line.contains(PHRASE) && !line.trim_start().starts_with('>'))
        };
        let shown = comments.into_iter().map(|it| Comment { body: Some(without_comments(it.text())), ..it });
        let mut found = Vec::from_iter(shown.filter(is_signed).map(|comment| Self { comment }));
        found.sort_by_key(Self::time);
        let mut signers = BTreeSet::new();
        found.into_iter().rev().filter(|it| signers.insert(it.comment.login().to_owned())).collect()
    }

    pub(super) fn time(&self) -> Option<Timestamp> {
        self.comment.updated_at.or(self.comment.created_at)
    }

    /// The words of the detail section, with each link as one.
    fn details(&self) -> impl Iterator<Item = &str> {
        let is_heading =
            |line: &str| line.trim_start_matches(['#', '*', ' ']).to_lowercase().starts_with(DETAIL_HEADING);
        let lines = self.comment.text().lines().skip_while(move |line| !is_heading(line));
        let words = lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || "()<>[]\"'`,;*".contains(c)));
        words.map(|word| word.trim_end_matches(['.', ':']))
    }

    /// Whether the detail section names this config key or file, by itself or at the end of a link.
    pub(super) fn names(&self, name: &str) -> bool {
        let mut words = self.details().filter_map(|word| word.split(['#', '?']).next());
        words.any(|word| word.strip_suffix(name).is_some_and(|before| before.is_empty() || before.ends_with('/')))
    }

    pub(super) fn judge_boxes(&self, template: &str) -> Check {
        // The page shows the template as code, to be copied.
        let code =
            Parser::new(template).filter_map(|event| if let Event::Text(text) = event { Some(text) } else { None });
        let mut wanted = boxes(template);
        if wanted.is_empty() {
            wanted = boxes(&code.map(|text| text.into_string()).collect::<String>());
        }
        if wanted.is_empty() {
            return Check::failed(format!("`{TEMPLATE}` has no box"));
        }
        let mut given = boxes(self.comment.text());
        let mut take = |fits: &dyn Fn(&CheckBox) -> bool| Some(given.remove(given.iter().position(fits)?));
        // Reviewers add their evidence after a box's own words.
        let exact = Vec::from_iter(wanted.iter().map(|wanted| take(&|it| it.words.starts_with(&wanted.words))));
        let (mut faults, mut questions) = (Vec::new(), Vec::new());
        for (index, (wanted, exact)) in wanted.iter().zip(exact).enumerate() {
            let name = format!("box {} ({})", index + 1, excerpt(&wanted.words.join(" ")));
            let is_reworded = exact.is_none();
            match exact.or_else(|| take(&|it| it.resembles(wanted))) {
                None => faults.push(format!("{name} is missing: copy `{TEMPLATE}` again")),
                Some(CheckBox { is_ticked: false, .. }) => faults.push(format!("{name} is not ticked")),
                Some(_) if is_reworded => questions.push(format!("Does the reworded {name} still mean the same?")),
                Some(_) => {}
            }
        }
        let excuse = (!faults.is_empty()).then_some("Does the detail section excuse what is missing?");
        let evidence = format!("{0} of {0} boxes ticked", wanted.len());
        Check::unless(faults, evidence).asking(questions).asking(excuse)
    }

    pub(super) fn judge_recipe(&self, client: &Client) -> Result<Check, Error> {
        #[derive(Deserialize)]
        struct Upstream {
            merged_at: Option<Timestamp>,
        }
        let links = BTreeSet::from_iter(self.details().filter_map(|word| Url::parse(word).ok()));
        let question = ["Do the recipe's major server flags agree with this pull request's?"];
        if let Some(page) = links.iter().find(|link| is_published_recipe(link)) {
            return Ok(Check::passed(format!("the detail section links `{page}`")).asking(question));
        }
        let mut faults = Vec::new();
        for (repository, number) in links.iter().filter_map(upstream_pull).take(MAX_LINKS) {
            let name = format!("`{repository}#{number}`");
            match client.find(&format!("/repos/{repository}/pulls/{number}"))? {
                Some(Upstream { merged_at: Some(_) }) => {
                    return Ok(Check::passed(format!("{name} is merged")).asking(question));
                }
                Some(_) => faults.push(format!("{name} is not merged")),
                None => faults.push(format!("{name} was not found")),
            }
        }
        if faults.is_empty() {
            let [vllm, sglang] = RECIPE_REPOSITORIES;
            faults.push(format!(
                "the detail section must link a merged pull request of `{vllm}` or `{sglang}`, \
                 or a page of `recipes.vllm.ai` or `docs.sglang.io/cookbook`"
            ));
        }
        Ok(Check::unless(faults, ""))
    }
}

impl CheckBox {
    /// Whether at most a quarter of the words differ.
    fn resembles(&self, wanted: &Self) -> bool {
        let allowed = wanted.words.len() / 4;
        self.words.len().abs_diff(wanted.words.len()) <= allowed
            && strsim::generic_levenshtein(&self.words, &wanted.words) <= allowed
    }
}

fn boxes(markdown: &str) -> Vec<CheckBox> {
    let (mut found, mut is_open) = (Vec::<(bool, String)>::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TASKLISTS) {
        match (event, found.last_mut().filter(|_| is_open)) {
            (Event::TaskListMarker(is_ticked), _) => {
                found.push((is_ticked, String::new()));
                is_open = true;
            }
            (Event::Text(text) | Event::Code(text), Some((_, own))) => own.push_str(&text),
            (Event::SoftBreak | Event::HardBreak, Some((_, own))) => own.push(' '),
            (Event::Start(Tag::Item) | Event::End(TagEnd::Item), _) => is_open = false,
            _ => {}
        }
    }
    let words = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).map(str::to_lowercase).collect()
    };
    found.into_iter().map(|(is_ticked, text)| CheckBox { is_ticked, words: words(&text) }).collect()
}

fn is_published_recipe(link: &Url) -> bool {
    match link.host_str() {
        Some("docs.sglang.io") => link.path().split('/').nth(1) == Some("cookbook"),
        host => host == Some("recipes.vllm.ai"),
    }
}

fn upstream_pull(link: &Url) -> Option<(&'static str, u64)> {
    let path = link.path().strip_prefix('/').filter(|_| link.host_str() == Some("github.com"))?;
    let (name, rest) = path.split_once("/pull/")?;
    let repository = RECIPE_REPOSITORIES.into_iter().find(|known| known.eq_ignore_ascii_case(name))?;
    Some((repository, rest.split('/').next()?.parse().ok()?))
}
