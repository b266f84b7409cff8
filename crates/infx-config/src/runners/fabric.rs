//! A cluster's network facts, and the `@fabric.FIELD` references that stand for them.

use std::borrow::Cow;

use infx_source::suggest::{did_you_mean, excerpt, quoted_list};
use schemars::JsonSchema;
use serde::Deserialize;

const PREFIX: &str = "@fabric.";

/// A cluster's network facts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Fabric {
    /// The RDMA devices, such as `mlx5_0`.
    #[schemars(length(min = 1))]
    pub rdma_devices: Option<Vec<String>>,
    /// The RDMA devices with their ports, such as `mlx5_0:1`.
    #[schemars(length(min = 1))]
    pub rdma_device_ports: Option<Vec<String>>,
    /// The interfaces for sockets.
    #[schemars(length(min = 1))]
    pub socket_ifname: Option<Vec<String>>,
    /// The RDMA GID index.
    pub rdma_gid_index: Option<u32>,
    /// The RDMA traffic class.
    pub rdma_tc: Option<u32>,
}

/// Text that has `@fabric.` and stands for no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum FabricError {
    /// `text` is more than one reference, or names no field.
    #[error("`{}` is not exactly `@fabric.` and a field", excerpt(text))]
    Malformed { text: String },
    /// The cluster does not set `field`.
    #[error("the cluster's `fabric` does not set `{field}`")]
    Unset { field: String },
}

impl FabricError {
    /// What to type instead.
    pub fn help(&self) -> String {
        match self {
            Self::Malformed { text } => {
                did_you_mean(text.trim_start_matches(PREFIX), Fabric::FIELDS).unwrap_or_else(|| {
                    format!("a reference is a whole value; the fields are {}", quoted_list(Fabric::FIELDS))
                })
            }
            Self::Unset { field } => format!("add `{field}` under the cluster's `slurm.srt-slurm.fabric`"),
        }
    }
}

impl Fabric {
    const FIELDS: [&str; 5] = ["rdma-devices", "rdma-device-ports", "socket-ifname", "rdma-gid-index", "rdma-tc"];

    /// A field's value as a reference gives it: a list is joined by commas.
    pub fn get(&self, field: &str) -> Option<String> {
        let list = |items: &Option<Vec<String>>| items.as_ref().map(|items| items.join(","));
        match field {
            "rdma-devices" => list(&self.rdma_devices),
            "rdma-device-ports" => list(&self.rdma_device_ports),
            "socket-ifname" => list(&self.socket_ifname),
            "rdma-gid-index" => self.rdma_gid_index.map(|index| index.to_string()),
            "rdma-tc" => self.rdma_tc.map(|class| class.to_string()),
            _ => None,
        }
    }

    /// The value that `text` stands for if it is a reference, else `text`.
    pub fn resolve<'a>(&self, text: &'a str) -> Result<Cow<'a, str>, FabricError> {
        let Some(field) = Self::field_in(text)? else { return Ok(text.into()) };
        self.get(field).map(Cow::Owned).ok_or_else(|| FabricError::Unset { field: field.to_owned() })
    }

    /// The field that `text` refers to, if it mentions the fabric at all.
    pub(crate) fn field_in(text: &str) -> Result<Option<&str>, FabricError> {
        match text.strip_prefix(PREFIX) {
            Some(field) if Self::FIELDS.contains(&field) => Ok(Some(field)),
            _ if text.contains(PREFIX) => Err(FabricError::Malformed { text: text.to_owned() }),
            _ => Ok(None),
        }
    }
}
