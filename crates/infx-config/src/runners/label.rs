//! What the name of a runner label, or of a runner, says.

use std::fmt;

const CLUSTER: &str = "cluster:";

/// A row's `runner`: a label such as `mi325x` or `cluster:mi325x-amds`, or a runner such as `mi325x-amds_03`.
///
/// ```
/// use infx_config::Label;
///
/// let label = Label::new("cluster:x900-heron");
/// assert_eq!((label.cluster(), label.hardware()), (Some("x900-heron"), "x900"));
/// assert_eq!(Label::new("x900-heron_03").fleet(), "x900-heron");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label<'a>(&'a str);

impl<'a> Label<'a> {
    /// Any text is a label.
    pub fn new(text: &'a str) -> Self {
        Self(text)
    }

    /// The cluster's id, if this is a `cluster:` label.
    pub fn cluster(self) -> Option<&'a str> {
        self.0.strip_prefix(CLUSTER)
    }

    /// The partition's name, if this is a `partition:` label.
    pub fn partition(self) -> Option<&'a str> {
        self.0.strip_prefix("partition:")
    }

    /// The label without `cluster:`.
    pub fn name(self) -> &'a str {
        self.cluster().unwrap_or(self.0)
    }

    /// The fleet: the name up to the first `_`. For a listed label, ask [`Runners::fleets`](crate::Runners::fleets).
    pub fn fleet(self) -> &'a str {
        self.name().split_once('_').map_or(self.name(), |(fleet, _)| fleet)
    }

    /// The kind of GPU: the name up to the first `-`.
    pub fn hardware(self) -> &'a str {
        self.name().split_once('-').map_or(self.name(), |(hardware, _)| hardware)
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// The label of a cluster's runners.
pub(super) fn of_cluster(id: &str) -> String {
    [CLUSTER, id].concat()
}
