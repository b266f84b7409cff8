//! What SGLang has renamed. Plans use the new words, and an older SGLang that refuses one is given the old.
//!
//! An image's tag cannot tell which it has, since the checkout may be installed over it.

use crate::plan::step::Step;
use crate::text::Text;

#[derive(Debug)]
pub(super) struct Renamed {
    pub new: &'static str,
    old: &'static [&'static str],
}

pub(super) const DATA_PARALLEL: Renamed =
    Renamed { new: "--attn-dp-size", old: &["--enable-dp-attention", "--dp-size"] };
pub(super) const CLIENT: Renamed = Renamed { new: "sglang.benchmark.serving", old: &["sglang.bench_serving"] };

impl Renamed {
    /// The word of `step` that argparse or Python has refused in `output`.
    pub(super) fn refused(step: &Step, output: &str) -> Option<&'static Self> {
        let is_refusal = |line: &&str| line.contains("unrecognized arguments") || line.contains("No module named");
        [&DATA_PARALLEL, &CLIENT].into_iter().find(|renamed| {
            step.argv.iter().any(|word| word.as_literal() == Some(renamed.new))
                && output.lines().filter(is_refusal).any(|line| line.contains(renamed.new))
        })
    }

    pub(super) fn undo(&self, step: &mut Step) {
        if let Some(at) = step.argv.iter().position(|word| word.as_literal() == Some(self.new)) {
            step.argv.splice(at..=at, self.old.iter().map(|word| Text::from(*word)));
        }
    }
}
