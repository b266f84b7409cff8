//! Which fleet a runner belongs to, and which script runs a job there. None of this needs a profile.

use infx_config::Label;

/// The fleet of a runner: its name up to the first `_`.
pub fn fleet_of(runner_name: &str) -> &str {
    Label::new(runner_name).fleet()
}

/// The hardware that a fleet's scripts are named for: the fleet's name up to the first `-`.
pub fn hardware_of(fleet: &str) -> &str {
    Label::new(fleet).hardware()
}

pub(super) fn spec_suffix(spec_decoding: &str) -> &'static str {
    if spec_decoding == "mtp" { "_mtp" } else { "" }
}

pub(super) fn scenario_folder(agentic: bool) -> &'static str {
    if agentic { "agentic/" } else { "fixed_seq_len/" }
}

/// The facts that name a job's script. Paths are relative to the benchmark repository.
///
/// ```
/// use infx_launch::job::{ScriptName, fleet_of, hardware_of};
///
/// let name = ScriptName::new("otter", "fp8", hardware_of(fleet_of("x900-heron_03")), "trt").spec_decoding("mtp");
/// assert_eq!(name.candidates(), ["benchmarks/single_node/fixed_seq_len/otter_fp8_x900_trt_mtp.sh"]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScriptName<'a> {
    stem: &'a str,
    precision: &'a str,
    hardware: &'a str,
    framework: &'a str,
    suffix: &'static str,
    agentic: bool,
}

impl<'a> ScriptName<'a> {
    /// A fixed-length job without speculative decoding. `stem` is the model prefix.
    pub fn new(stem: &'a str, precision: &'a str, hardware: &'a str, framework: &'a str) -> Self {
        Self { stem, precision, hardware, framework, suffix: "", agentic: false }
    }

    /// Sets whether the job is agentic.
    #[must_use]
    pub fn agentic(self, agentic: bool) -> Self {
        Self { agentic, ..self }
    }

    /// Sets the speculative decoding mode. Only `mtp` has scripts of its own.
    #[must_use]
    pub fn spec_decoding(self, mode: &str) -> Self {
        Self { suffix: spec_suffix(mode), ..self }
    }

    /// The scripts that can run a single-node job. The first that exists is the one.
    ///
    /// The script tagged with the framework comes first. The untagged one starts vLLM or SGLang, so it never stands
    /// in for `trt` or `atom`.
    pub fn candidates(&self) -> Vec<String> {
        let Self { stem, precision, hardware, framework, suffix, agentic } = *self;
        let base = format!("benchmarks/single_node/{}{stem}_{precision}_{hardware}", scenario_folder(agentic));
        let mut candidates = vec![format!("{base}_{framework}{suffix}.sh")];
        if !matches!(framework, "trt" | "atom") {
            candidates.push(format!("{base}{suffix}.sh"));
        }
        candidates
    }

    /// The script that submits a multi-node job, or `None` if the framework runs from an srt-slurm recipe.
    pub fn wrapper(&self) -> Option<String> {
        let Self { stem, precision, hardware, framework, agentic, .. } = *self;
        let (folder, ending) = match framework {
            "llmd-vllm" | "tilert" => ("", "-disagg"),
            _ if framework.ends_with("-disagg") => (if agentic { "agentic/" } else { "" }, ""),
            _ => return None,
        };
        Some(format!("benchmarks/multi_node/{folder}{stem}_{precision}_{hardware}_{framework}{ending}.sh"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_without_a_separator_is_its_own_fleet_and_hardware() {
        assert_eq!(fleet_of("x900-heron-slurm_0_b"), "x900-heron-slurm");
        assert_eq!(hardware_of("x900-heron-slurm"), "x900");
        assert_eq!(hardware_of(fleet_of("desk")), "desk");
    }

    #[test]
    fn the_tagged_script_comes_before_the_untagged() {
        let name = ScriptName::new("otter", "fp4", "x900", "sglang").agentic(true);
        let folder = "benchmarks/single_node/agentic";
        assert_eq!(
            name.spec_decoding("mtp").candidates(),
            [format!("{folder}/otter_fp4_x900_sglang_mtp.sh"), format!("{folder}/otter_fp4_x900_mtp.sh")]
        );
        assert_eq!(name.spec_decoding("draft_model").candidates()[1], format!("{folder}/otter_fp4_x900.sh"));
        assert_eq!(ScriptName::new("otter", "fp4", "r77", "atom").candidates().len(), 1);
    }

    #[test]
    fn wrappers_ignore_speculative_decoding() {
        let wrapper =
            |framework| ScriptName::new("otter", "fp4", "r77", framework).agentic(true).spec_decoding("mtp").wrapper();
        assert_eq!(wrapper("vllm-disagg").unwrap(), "benchmarks/multi_node/agentic/otter_fp4_r77_vllm-disagg.sh");
        assert_eq!(wrapper("tilert").unwrap(), "benchmarks/multi_node/otter_fp4_r77_tilert-disagg.sh");
        assert_eq!(wrapper("dynamo-trt"), None);
    }
}
