//! `meta_env.json`: which deployment a job evaluated.

use serde::{Deserialize, Serialize};

use crate::input::scalar::{IfValid, Loose};

const UNKNOWN: &str = "unknown";

/// Shell scripts write this file, so a number may be text, and a value that is absent may be anything.
type Lenient<T> = IfValid<Loose<T>>;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(super) struct Metadata {
    is_multinode: Lenient<bool>,
    infmax_model_prefix: Option<String>,
    model: Option<String>,
    hw: Option<String>,
    framework: Option<String>,
    precision: Option<String>,
    spec_decoding: Option<String>,
    isl: Lenient<u32>,
    osl: Lenient<u32>,
    conc: Lenient<u32>,
    tp: Lenient<u32>,
    ep: Lenient<u32>,
    prefill_tp: Lenient<u32>,
    prefill_ep: Lenient<u32>,
    prefill_num_workers: Lenient<u32>,
    decode_tp: Lenient<u32>,
    decode_ep: Lenient<u32>,
    decode_num_workers: Lenient<u32>,
    dp_attention: Option<Switch>,
    prefill_dp_attention: Option<Switch>,
    decode_dp_attention: Option<Switch>,
    eval_concs: IfValid<Vec<Loose<u32>>>,
    completed_eval_concs: IfValid<Vec<Loose<u32>>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "true, false or text")]
enum Switch {
    Flag(bool),
    Number(u8),
    Text(String),
}

/// The labels of a row.
#[derive(Debug, Serialize)]
pub(super) struct Deployment {
    pub is_multinode: bool,
    pub model_prefix: String,
    pub model: String,
    pub hw: String,
    pub framework: String,
    pub precision: String,
    pub spec_decoding: String,
    pub isl: u32,
    pub osl: u32,
    pub tp: u32,
    pub ep: u32,
    pub prefill_tp: u32,
    pub prefill_ep: u32,
    pub prefill_num_workers: u32,
    pub decode_tp: u32,
    pub decode_ep: u32,
    pub decode_num_workers: u32,
    pub conc: u32,
    pub dp_attention: String,
    pub prefill_dp_attention: String,
    pub decode_dp_attention: String,
}

impl Metadata {
    /// The concurrencies that were evaluated to their end, if the job ran several.
    pub(super) fn completed_batch(&self) -> Option<Vec<u32>> {
        let asked = self.eval_concs.0.as_ref()?;
        Some(self.completed_eval_concs.0.as_ref().unwrap_or(asked).iter().filter_map(|conc| conc.0).collect())
    }

    /// `conc` and `model` are those of one eval, where it has its own.
    pub(super) fn deployment(&self, conc: Option<u32>, model: Option<String>) -> Deployment {
        let text = |value: &Option<String>| value.clone().unwrap_or_else(|| UNKNOWN.to_owned());
        let size = |own: Lenient<u32>, other: Lenient<u32>| value(own).or(value(other)).unwrap_or(1);
        let is_multinode = value(self.is_multinode).unwrap_or_default();
        let [plain, prefill, decode] = [&self.dp_attention, &self.prefill_dp_attention, &self.decode_dp_attention]
            .map(|own| own.as_ref().or(self.dp_attention.as_ref()).map_or("none".to_owned(), Switch::text));
        Deployment {
            is_multinode,
            model_prefix: text(&self.infmax_model_prefix),
            model: model.unwrap_or_else(|| text(&self.model)),
            hw: text(&self.hw).to_uppercase(),
            framework: text(&self.framework).to_lowercase(),
            precision: text(&self.precision).to_lowercase(),
            spec_decoding: text(&self.spec_decoding),
            isl: value(self.isl).unwrap_or_default(),
            osl: value(self.osl).unwrap_or_default(),
            tp: size(self.tp, self.prefill_tp),
            ep: size(self.ep, self.prefill_ep),
            prefill_tp: size(self.prefill_tp, self.tp),
            prefill_ep: size(self.prefill_ep, self.ep),
            prefill_num_workers: value(self.prefill_num_workers).unwrap_or(1),
            decode_tp: size(self.decode_tp, self.tp),
            decode_ep: size(self.decode_ep, self.ep),
            decode_num_workers: value(self.decode_num_workers).unwrap_or(1),
            conc: conc.or(value(self.conc)).unwrap_or_default(),
            dp_attention: match is_multinode {
                false => plain,
                true if prefill == decode => prefill.clone(),
                true => format!("prefill={prefill},decode={decode}"),
            },
            prefill_dp_attention: prefill,
            decode_dp_attention: decode,
        }
    }
}

impl Switch {
    fn text(&self) -> String {
        match self {
            Self::Flag(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.to_lowercase(),
        }
    }
}

fn value<T>(lenient: Lenient<T>) -> Option<T> {
    lenient.0?.0
}
