//! The names under which expansion reports findings.

/// Each rule of expansion that [`infx_config::RULES`] does not have, with a one-line summary.
pub const RULES: &[(&str, &str)] = &[
    ("gpu-topology", "An arm that offloads to host memory does not fit or tile the nodes of its cluster."),
    ("missing-hardware", "An arm needs facts about its nodes that the runners file does not have."),
    ("plan-bucket", "A planned throughput row has lengths that no workflow job reads."),
    ("node-count", "A multi-node arm's recipe or settings do not give one number of nodes."),
    ("unbound-row", "No variant of an arm's recipe fits one of its rows, so that job could not start."),
];
