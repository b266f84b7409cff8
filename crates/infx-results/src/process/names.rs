//! What the names of a multi-node job's files say: `..._conc64_gpus_24_ctx_8_gen_16.json`.

use super::deployment::Gpus;

/// The part of a file's name that follows the job's result name.
pub(super) struct Suffix(pub String);

/// Why a name does not say how many GPUs a result had.
#[derive(Debug, thiserror::Error)]
pub(super) enum BadName {
    #[error("the name has no `_gpus_<N>`, so throughput per GPU is unknown")]
    NoGpus,
    #[error("the name gives the job no prefill GPU")]
    NoPrefill,
    #[error("the name needs both `_ctx_<P>` and `_gen_<D>`, so that each role's throughput is known")]
    NoRoles,
    #[error("{prefill} prefill and {decode} decode GPUs are not the {all} of `_gpus_{all}`")]
    WrongSum { prefill: u32, decode: u32, all: u32 },
}

impl Suffix {
    pub(super) fn conc(&self) -> Option<u32> {
        ["_conc", "_concurrency_", "_c"].into_iter().find_map(|label| self.number_after(label))
    }

    /// A job with decode workers of its own `needs_roles`.
    pub(super) fn gpus(&self, needs_roles: bool) -> Result<Gpus, BadName> {
        let all = self.number_after("_gpus_").filter(|&all| all > 0).ok_or(BadName::NoGpus)?;
        match (self.number_after("_ctx_"), self.number_after("_gen_")) {
            (None, None) if !needs_roles => Ok(Gpus::Aggregated(all.into())),
            (None, _) | (_, None) => Err(BadName::NoRoles),
            (Some(0), _) => Err(BadName::NoPrefill),
            (Some(prefill), Some(decode)) if prefill.checked_add(decode) != Some(all) => {
                Err(BadName::WrongSum { prefill, decode, all })
            }
            (Some(prefill), Some(decode)) => Ok(Gpus::ByRole { prefill: prefill.into(), decode: decode.into() }),
        }
    }

    fn number_after(&self, label: &str) -> Option<u32> {
        let digits = |(at, _)| self.0[at + label.len()..].split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        self.0.rmatch_indices(label).find_map(|found: (usize, &str)| digits(found))
    }
}
