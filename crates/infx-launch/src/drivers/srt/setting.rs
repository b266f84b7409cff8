//! Values for the files that we write for srtctl, in which text may hold what is known only later.

use std::convert::Infallible;

use serde_json::Value as Json;

use super::recipe::Tree;
use crate::plan::PlanError;
use crate::plan::planner::Planner;
use crate::text::Text;

#[derive(Clone, Debug)]
pub(super) enum Setting {
    Text(Text),
    /// A number, a boolean or null, as YAML spells it.
    Plain(String),
    List(Vec<Setting>),
    Map(Vec<(Text, Setting)>),
}

impl Setting {
    pub(super) fn text(text: impl Into<Text>) -> Self {
        Self::Text(text.into())
    }

    /// A profile's value, whose strings are templates.
    pub(super) fn expand(planner: &Planner<'_>, value: &Json) -> Result<Self, PlanError> {
        Self::of(value, &|template| planner.expand(template))
    }

    /// A value whose strings stand as they are.
    pub(super) fn literal(value: &Json) -> Self {
        let Ok(setting) = Self::of(value, &|text| Ok::<_, Infallible>(text.into()));
        setting
    }

    fn of<E>(value: &Json, text: &dyn Fn(&str) -> Result<Text, E>) -> Result<Self, E> {
        let entry = |(key, value): (&String, &Json)| Ok((text(key)?, Self::of(value, text)?));
        Ok(match value {
            Json::String(string) => Self::Text(text(string)?),
            Json::Array(items) => Self::List(items.iter().map(|item| Self::of(item, text)).collect::<Result<_, _>>()?),
            Json::Object(entries) => Self::Map(entries.iter().map(entry).collect::<Result<_, E>>()?),
            other => Self::Plain(infx_source::yaml::to_string(other).unwrap_or_default().trim_end().to_owned()),
        })
    }

    /// As a plan shows it.
    pub(super) fn shown(&self) -> String {
        let Ok(tree) = self.tree(&|text| Ok::<_, Infallible>(text.to_string()));
        tree.to_string().trim_end().to_owned()
    }

    /// With each text as `fill` completes it.
    pub(super) fn tree<E>(&self, fill: &dyn Fn(&Text) -> Result<String, E>) -> Result<Tree, E> {
        Ok(match self {
            Self::Text(text) => Tree::string(fill(text)?),
            Self::Plain(text) => Tree::plain(text),
            Self::List(items) => Tree::List(items.iter().map(|item| item.tree(fill)).collect::<Result<_, _>>()?),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((fill(key)?, value.tree(fill)?)));
                Tree::map(entries.collect::<Result<Vec<_>, E>>()?)
            }
        })
    }
}
