//! What tokens cost, given the price of a GPU.

use std::fmt;
use std::str::FromStr;

use crate::measurement::{Measurement, Metric};
use crate::point::hardware_family;

/// The price of one GPU for an hour, in any currency. It parses from `2.50`, or from `h200=2.50` for one kind of GPU.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuHourPrice {
    hardware: Option<String>,
    price: f64,
}

/// A price that is not a positive number.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("expected a price above 0, such as `2.50`, or `h200=2.50` for one kind of GPU")]
#[non_exhaustive]
pub struct InvalidPrice;

impl GpuHourPrice {
    /// The price of any GPU.
    pub fn new(price: f64) -> Result<Self, InvalidPrice> {
        (price.is_finite() && price > 0.0).then_some(Self { hardware: None, price }).ok_or(InvalidPrice)
    }

    /// The cost of a million tokens, if each GPU makes `throughput` of them in a second.
    pub fn per_million_tokens(&self, throughput: f64) -> Option<f64> {
        Some(self.price / (throughput * 3600.0) * 1e6).filter(|cost| cost.is_finite() && *cost > 0.0)
    }

    /// How closely this price names `hardware`, if it applies.
    fn fit(&self, hardware: &str) -> Option<usize> {
        let Some(wanted) = &self.hardware else { return Some(0) };
        [hardware_family(hardware), hardware]
            .iter()
            .rposition(|name| name.eq_ignore_ascii_case(wanted))
            .map(|at| at + 1)
    }
}

impl fmt::Display for GpuHourPrice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hardware.iter().try_for_each(|hardware| write!(f, "{hardware}="))?;
        write!(f, "{}", self.price)
    }
}

impl FromStr for GpuHourPrice {
    type Err = InvalidPrice;

    fn from_str(text: &str) -> Result<Self, InvalidPrice> {
        let (hardware, price) =
            text.rsplit_once('=').map_or((None, text), |(name, price)| (Some(name.to_owned()), price));
        Ok(Self { hardware, ..Self::new(price.parse().map_err(|_| InvalidPrice)?)? })
    }
}

/// The cost of a million tokens. All of a deployment's GPUs are paid for, whatever their role.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub(crate) struct Cost {
    #[serde(rename = "cost_per_million_tokens", skip_serializing_if = "Option::is_none")]
    pub total: Option<f64>,
    #[serde(rename = "cost_per_million_output_tokens", skip_serializing_if = "Option::is_none")]
    pub output: Option<f64>,
}

impl Cost {
    /// By the median of `runs`, at the price that names their hardware most closely. A failed run has no cost.
    pub(crate) fn of(runs: &[&Measurement], prices: &[GpuHourPrice]) -> Self {
        let fitting = prices.iter().filter_map(|price| Some((price.fit(&runs[0].point.curve.hardware)?, price)));
        let Some((_, price)) = fitting.max_by_key(|(fit, _)| *fit) else { return Self::default() };
        let cost = |throughput: fn(&Measurement) -> Option<f64>| {
            let usable = runs.iter().filter(|run| run.assess().is_usable());
            price.per_million_tokens(crate::stats::median(usable.filter_map(|run| throughput(run)))?)
        };
        Self {
            total: cost(|run| run.value(Metric::Throughput)),
            output: cost(|run| Some(run.output_throughput? * run.output_gpu_share?)),
        }
    }
}
