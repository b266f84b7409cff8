//! The figures of a fixed-length result, as `process` writes them.

use std::collections::BTreeMap;

use serde::de::MapAccess;

use crate::input::scalar::Loose;
use crate::metric::Metric;

/// Figures per GPU and in seconds.
#[derive(Debug, Default)]
pub(super) struct Processed {
    pub values: BTreeMap<Metric, f64>,
    /// Inter-token latencies, by the TPOT of the same percentile.
    itl: BTreeMap<Metric, f64>,
    others: Others,
}

keys! {
    Others {
        output_tput_per_gpu: Loose<f64>,
        power_valid: Loose<bool>,
        avg_power_w: Loose<f64>,
    }
}

impl Processed {
    /// Reads the value of `key`, and says whether the key is a figure.
    pub(super) fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<bool, A::Error> {
        let itl = || Metric::from_key(&format!("{}_tpot", key.strip_suffix("_itl")?));
        let (values, metric) = match (Metric::from_key(key), itl()) {
            (Some(metric), _) => (&mut self.values, metric),
            (None, Some(metric)) => (&mut self.itl, metric),
            (None, None) => return self.others.read(key, map),
        };
        values.extend(map.next_value::<Loose<f64>>()?.0.map(|value| (metric, value)));
        Ok(true)
    }

    /// A published agentic row has only the inter-token latency, which is per request as TPOT is.
    pub(super) fn take_itl_as_tpot(&mut self) {
        for (&metric, &value) in &self.itl {
            self.values.entry(metric).or_insert(value);
        }
    }

    pub(super) fn output_throughput(&self) -> Option<f64> {
        self.others.output_tput_per_gpu.0
    }

    pub(super) fn has_throughput(&self) -> bool {
        self.values.contains_key(&Metric::Throughput)
    }

    /// The mean power of one GPU, unless it is marked invalid.
    pub(super) fn watts(&self) -> Option<f64> {
        self.others.avg_power_w.0.filter(|_| self.others.power_valid.or(true))
    }
}
