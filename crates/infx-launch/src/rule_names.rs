//! The names under which findings about fleets and their recipes are reported.

/// Each rule of the launcher, with a one-line summary. It also reports those that any YAML file may break.
pub const RULES: &[(&str, &str)] = &[
    ("duplicate-fleet", "Two profiles have the same name or alias."),
    ("duplicate-leg", "Two legs of one runner in `nightly-configs.yaml` have the same name."),
    ("engine-unreachable", "`doctor`: the local Docker or Podman gives no answer."),
    ("exclusion-expired", "`doctor`: the exclusion of a node has ended, and can be removed."),
    ("extends-cycle", "A profile or an SGLang recipe extends itself."),
    ("extends-missing", "A profile or an SGLang recipe extends a file that does not exist."),
    ("gpu-count", "`doctor`: the nodes have fewer GPUs than the profile says, or more."),
    ("job-rejected", "A rule of the fleet's profile refuses the job."),
    ("newer-schema", "A file was written for a later release of infx."),
    ("no-usable-node", "`doctor`: every node of the partition is out of service or excluded."),
    ("node-out", "`doctor`: a node is down or drained."),
    ("partition-closed", "`doctor`: the partition is not up."),
    ("path-missing", "`doctor`: this machine lacks a mount's folder, or every folder of the model."),
    ("program-missing", "`doctor`: an image import on this machine lacks a tool."),
    ("pyxis-missing", "`doctor`: `srun` has no pyxis plugin."),
    ("slurm-unreachable", "`doctor`: `sinfo` gives no answer."),
    (
        "submission-refused",
        "`doctor`: `sbatch --test-only` refuses the account or the QOS, or fails for another cause.",
    ),
    ("time-limit", "`doctor`: `scheduler.time` is above the partition's limit."),
    ("unknown-gres", "`doctor`: no node of the partition has that resource."),
    ("unknown-node", "`doctor`: Slurm does not know an excluded node."),
    ("unknown-partition", "`doctor`: Slurm has no such partition."),
];
