//! What the names of a multi-node job's files say: `..._conc64_gpus_24_ctx_8_gen_16.json`.

use super::job::RoleGpus;

/// The part of a file's name that follows the job's result name.
pub(super) struct Suffix<'a>(pub &'a str);

impl Suffix<'_> {
    pub(super) fn conc(&self) -> Option<u32> {
        self.number_after("_conc").or_else(|| self.number_after("_concurrency_"))
    }

    /// The GPUs of each role, and what is doubtful about them. Without both roles, all count as prefill.
    pub(super) fn gpus(&self) -> Result<(RoleGpus, Option<String>), &'static str> {
        let all = self.number_after("_gpus_").ok_or("the name has no `_gpus_<N>`, so throughput per GPU is unknown")?;
        let together = RoleGpus { prefill: all, decode: 0 };
        let (gpus, doubt) = match (self.number_after("_ctx_"), self.number_after("_gen_")) {
            (Some(prefill), Some(decode)) => {
                let doubt = format!(
                    "{prefill} prefill and {decode} decode GPUs are not the {all} of `_gpus_{all}`; the roles' are used"
                );
                (RoleGpus { prefill, decode }, (prefill.checked_add(decode) != Some(all)).then_some(doubt))
            }
            (None, None) => (together, None),
            _ => (
                together,
                Some("the name has only one of `_ctx_` and `_gen_`, so all GPUs count as prefill".to_owned()),
            ),
        };
        if gpus.prefill == 0 { Err("the name gives the job no prefill GPU") } else { Ok((gpus, doubt)) }
    }

    fn number_after(&self, label: &str) -> Option<u32> {
        let digits = |(at, _)| self.0[at + label.len()..].split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        self.0.rmatch_indices(label).find_map(|found: (usize, &str)| digits(found))
    }
}
