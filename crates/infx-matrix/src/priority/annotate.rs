//! Adding priorities to the jobs in any JSON, whatever else it holds.

use serde_json::{Map, Value};

use super::{Facts, Prioritizer};
use crate::{Error, canonical};

const TOKEN_DIGITS: usize = 32;

impl Prioritizer<'_> {
    /// Gives `priority`, `queue-token` and perhaps `skip-queue-pr` to every object that has `runner`
    /// and `framework`, at any depth.
    pub fn annotate(&self, json: &mut Value) -> Result<(), Error> {
        self.visit(json, &mut Vec::new())
    }

    fn visit(&self, json: &mut Value, path: &mut Vec<String>) -> Result<(), Error> {
        // Taken first, since the token covers the object as it was given.
        let job = json.as_object().filter(|object| object.contains_key("runner") && object.contains_key("framework"));
        let additions = job.map(|job| self.additions(job, &path.join("/"))).transpose()?;
        let mut descend = |step: String, child: &mut Value| {
            path.push(step);
            self.visit(child, path).inspect(|()| drop(path.pop()))
        };
        match json {
            Value::Array(items) => {
                items.iter_mut().enumerate().try_for_each(|(index, item)| descend(index.to_string(), item))
            }
            Value::Object(object) => {
                let mut nested = object.iter_mut().filter(|(_, child)| child.is_array() || child.is_object());
                nested.try_for_each(|(key, child)| descend(key.clone(), child))?;
                object.extend(additions.into_iter().flatten());
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn additions(&self, job: &Map<String, Value>, path: &str) -> Result<Map<String, Value>, Error> {
        let Self { policy, context } = self;
        let score = policy.score(&facts(job, path)?, context);
        let digest = canonical::digest(&format!("{}:{path}:", context.queue_namespace), job);
        let mut additions = Map::from_iter([
            ("priority".to_owned(), score.to_string().into()),
            ("queue-token".to_owned(), digest[..TOKEN_DIGITS].into()),
        ]);
        let may_skip = policy.skip_label().is_some_and(|label| context.labels.contains(label));
        additions
            .extend(context.pr_number.filter(|_| may_skip).map(|number| ("skip-queue-pr".to_owned(), number.into())));
        Ok(additions)
    }
}

fn facts<'a>(job: &'a Map<String, Value>, path: &str) -> Result<Facts<'a>, Error> {
    let text = |key: &str| job.get(key).and_then(Value::as_str).unwrap_or_default();
    let node_count = job.get("node-count").map_or(Ok(1), |count| {
        let valid = count.as_u64().and_then(|count| u32::try_from(count).ok()).filter(|count| *count > 0);
        valid.ok_or_else(|| {
            Error::Inconsistent(format!(
                "the `node-count` of the job at `/{path}` is {count}, not a positive whole number"
            ))
        })
    })?;
    Ok(Facts {
        is_multi_node: job.get("prefill").is_some_and(|prefill| !prefill.is_null()),
        is_agentic: text("scenario-type") == infx_config::ScenarioKind::AgenticCoding.name(),
        is_eval_only: job.get("eval-only") == Some(&Value::Bool(true)),
        precision: text("precision"),
        spec_decoding: text("spec-decoding"),
        framework: text("framework"),
        model_prefix: text("model-prefix"),
        node_count,
    })
}
