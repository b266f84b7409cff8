//! The rows as Markdown tables.

use super::Row;
use super::scores::Figure;
use crate::text::{self, append};

/// What the tables are sorted by first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// The model's short name, then the hardware.
    #[default]
    ModelPrefix,
    /// The hardware.
    Hardware,
}

pub(super) fn markdown(rows: &[Row], order: Order) -> String {
    let mut tables = Vec::new();
    for (is_multinode, title) in [(false, "Single-Node"), (true, "Multi-Node")] {
        let mut rows: Vec<&Row> = rows.iter().filter(|row| row.deployment.is_multinode == is_multinode).collect();
        rows.sort_by_key(|row| sort_key(row, order));
        let Some(first) = rows.first() else { continue };
        let headings = Vec::from_iter(cells(first).into_iter().map(|(heading, _)| heading));
        let mut table = format!("### {title} Eval Results\n\n| {} |\n", headings.join(" | "));
        append!(&mut table, "|{}\n", "---|".repeat(headings.len()));
        for row in rows {
            let cells = Vec::from_iter(cells(row).iter().map(|(_, cell)| text::markdown(cell).to_string()));
            append!(&mut table, "| {} |\n", cells.join(" | "));
        }
        tables.push(table);
    }
    if tables.is_empty() { "> No eval results found to summarize.\n".to_owned() } else { tables.join("\n") }
}

fn sort_key(Row { deployment: it, .. }: &Row, order: Order) -> impl Ord {
    let topology = match it.is_multinode {
        true => {
            [it.prefill_tp, it.prefill_ep, it.prefill_num_workers, it.decode_tp, it.decode_ep, it.decode_num_workers]
        }
        false => [it.tp, it.ep, 0, 0, 0, 0],
    };
    let model = (order == Order::ModelPrefix).then_some(&it.model_prefix);
    (model, [&it.hw, &it.framework, &it.precision, &it.spec_decoding], it.isl, it.osl, topology, it.conc)
}

/// A row's cells, each with its column's heading.
fn cells(Row { deployment: it, scores, .. }: &Row) -> Vec<(&'static str, String)> {
    let mut cells = vec![
        ("Model Prefix", it.model_prefix.clone()),
        ("Hardware", it.hw.clone()),
        ("Framework", it.framework.to_uppercase()),
        ("Precision", it.precision.to_uppercase()),
        ("Spec Decode", it.spec_decoding.clone()),
        ("ISL", it.isl.to_string()),
        ("OSL", it.osl.to_string()),
    ];
    if it.is_multinode {
        cells.extend([
            ("Prefill TP", it.prefill_tp.to_string()),
            ("Prefill EP", it.prefill_ep.to_string()),
            ("Prefill DP Attn", it.prefill_dp_attention.clone()),
            ("Prefill Workers", it.prefill_num_workers.to_string()),
            ("Decode TP", it.decode_tp.to_string()),
            ("Decode EP", it.decode_ep.to_string()),
            ("Decode DP Attn", it.decode_dp_attention.clone()),
            ("Decode Workers", it.decode_num_workers.to_string()),
        ]);
    } else {
        cells.extend([("TP", it.tp.to_string()), ("EP", it.ep.to_string()), ("DP Attention", it.dp_attention.clone())]);
    }
    cells.extend([
        ("Conc", it.conc.to_string()),
        ("Task", scores.task.clone()),
        ("Score", percent(scores.score, &scores.score_se)),
        ("EM Strict", percent(scores.em_strict, &scores.em_strict_se)),
        ("EM Flexible", percent(scores.em_flexible, &scores.em_flexible_se)),
        ("N (eff)", scores.n_eff.map(|samples| samples.to_string()).unwrap_or_default()),
        ("Model", it.model.clone()),
    ]);
    cells
}

fn percent(score: Option<f64>, error: &Option<Figure>) -> String {
    match (score, error.as_ref().and_then(Figure::number)) {
        (Some(score), Some(error)) => format!("{:.2}% ±{:.2}%", score * 100.0, error * 100.0),
        (Some(score), None) => format!("{:.2}%", score * 100.0),
        (None, _) => "N/A".to_owned(),
    }
}
