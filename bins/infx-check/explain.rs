//! `explain`: a rule's text.

use anyhow::anyhow;
use infx_check::{Registry, RuleText};
use infx_source::suggest::did_you_mean;
use infx_tools::{Outcome, layout, output};

/// Say what a rule reports, why it matters and what to do
#[derive(clap::Args)]
#[command(after_help = "Example:\n  infx-check explain script-mode")]
pub(crate) struct Explain {
    /// The rule's name [default: list every rule]
    rule: Option<String>,
    /// Print the manual's page on all rules, in Markdown
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

impl Explain {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let rules = infx_tools::findings::registry();
        match self.rule {
            Some(name) => output::print(find(&rules, &name)?)?,
            None if self.all => output::print(&rules)?,
            None => {
                let mut rows = vec![["Rule", "Reports"].map(String::from)];
                rows.extend(rules.rules().map(|rule| [rule.name().to_owned(), rule.summary()]));
                output::print_line(layout::columns(&rows).join("\n"))?;
            }
        }
        Ok(Outcome::Passed)
    }
}

fn find<'a>(rules: &'a Registry, name: &str) -> anyhow::Result<&'a RuleText> {
    rules.get(name).ok_or_else(|| {
        let help = did_you_mean(name, rules.rules().map(RuleText::name));
        anyhow!("there is no rule `{name}`: {}", help.as_deref().unwrap_or("`infx-check explain` lists them"))
    })
}
