//! The figures of a fixed-length result, as `process` writes them.

use std::collections::BTreeMap;

use serde::de::MapAccess;

use crate::input::scalar::Loose;
use crate::metric::Metric;

/// Figures per GPU and in seconds.
#[derive(Debug, Default)]
pub(super) struct Processed {
    pub values: BTreeMap<Metric, f64>,
    power: Power,
}

keys! {
    Power {
        power_valid: Loose<bool>,
        avg_power_w: Loose<f64>,
    }
}

impl Processed {
    /// Reads the value of `key`, and says whether the key is a figure.
    pub(super) fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<bool, A::Error> {
        let Some(metric) = Metric::from_key(key) else { return self.power.read(key, map) };
        self.values.extend(map.next_value::<Loose<f64>>()?.0.map(|value| (metric, value)));
        Ok(true)
    }

    pub(super) fn has_throughput(&self) -> bool {
        self.values.contains_key(&Metric::Throughput)
    }

    /// The mean power of one GPU, unless it is marked invalid.
    pub(super) fn watts(&self) -> Option<f64> {
        self.power.avg_power_w.0.filter(|_| self.power.power_valid.or(true))
    }
}
