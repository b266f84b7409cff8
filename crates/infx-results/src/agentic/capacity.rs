//! How many tokens the GPUs' KV cache holds, as the servers log it when they start.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::input;

const HEAD_BYTES: u64 = 64 << 20;
/// srt-slurm keeps its workers' logs this many folders above a replay's results, at most.
const FOLDERS_ABOVE: usize = 3;

/// The sum over all logs, by each engine's wording.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Capacities {
    pub vllm: Option<f64>,
    pub sglang: Option<f64>,
}

impl Capacities {
    pub(super) fn read(base: &Path, results: &Path) -> Self {
        let add = |sum: Option<f64>, next: Option<f64>| sum.into_iter().chain(next).reduce(|sum, next| sum + next);
        logs(base, results).iter().filter_map(|log| head(log)).fold(Self::default(), |sum, log| Self {
            vllm: add(sum.vllm, vllm(&log)),
            sglang: add(sum.sglang, sglang(&log)),
        })
    }
}

/// `server.log` is often a link to a worker's log, which must count once.
fn logs(base: &Path, results: &Path) -> BTreeSet<PathBuf> {
    let folders = results.ancestors().take(1 + FOLDERS_ABOVE).map(|folder| base.join(folder).join("."));
    let files = folders.flat_map(|folder| input::entries(&folder).unwrap_or_default());
    let workers =
        files.filter(|file| input::file_name(file).starts_with("watchtower-") && input::has_extension(file, "out"));
    workers.chain([base.join(results).join("server.log")]).filter_map(|file| file.canonicalize().ok()).collect()
}

fn head(log: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(log).ok()?.take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    // Writers that share a log over NFS leave runs of zero bytes in it.
    bytes.retain(|&byte| byte != 0);
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// `(EngineCore_DP0 pid=7) … GPU KV cache size: 1,234 tokens`
fn vllm(log: &str) -> Option<f64> {
    let pools = lines_with(log, "GPU KV cache size:").filter_map(|(line, rest)| {
        let tokens = rest.split_once("tokens")?.0.trim().replace(',', "").parse().ok()?;
        let tag = line.split_once("(EngineCore").and_then(|(_, rest)| rest.split_once("pid="));
        Some((tag.map(|(rank, _)| rank.trim().to_owned()), tokens))
    });
    sum(pools).map(|(tokens, _)| tokens)
}

/// `[… DP0 TP0 EP0] max_total_num_tokens=1234`
fn sglang(log: &str) -> Option<f64> {
    let pools = lines_with(log, "max_total_num_tokens=").filter_map(|(line, rest)| {
        let words: Vec<&str> = line.split(|c| !is_in_word(c)).filter(|word| !word.is_empty()).collect();
        let is_rank = |word: &str, kind| word.strip_prefix(kind).is_some_and(|rank| rank.parse::<u32>().is_ok());
        let tag =
            words.array_windows().find(|[dp, tp, ep]| is_rank(dp, "DP") && is_rank(tp, "TP") && is_rank(ep, "EP"));
        Some((tag.map(|tag| tag.concat()), leading_number(rest)?))
    });
    let (tokens, count) = sum(pools)?;
    // With data parallelism, one rank may log for all.
    let ranks = lines_with(log, "dp_size=").find_map(|(_, rest)| leading_number(rest)).filter(|_| count == 1);
    Some(tokens * ranks.unwrap_or(1).max(1) as f64)
}

/// The sum of each tag's last size, or of all sizes if none has a tag; and how many there were.
fn sum(pools: impl Iterator<Item = (Option<String>, u64)>) -> Option<(f64, usize)> {
    let (mut tagged, mut untagged) = (HashMap::new(), Vec::new());
    for (tag, tokens) in pools.filter(|&(_, tokens)| tokens > 0) {
        match tag {
            Some(tag) => drop(tagged.insert(tag, tokens as f64)),
            None => untagged.push(tokens as f64),
        }
    }
    let sizes = if tagged.is_empty() { untagged } else { tagged.into_values().collect() };
    (!sizes.is_empty()).then(|| (sizes.iter().sum(), sizes.len()))
}

/// Each line in which `label` begins a word, and what follows it there.
fn lines_with<'a>(log: &'a str, label: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let lines = log.lines().filter(move |line| line.contains(label)).flat_map(|line| line.split('\r'));
    lines.filter_map(move |line| {
        let (at, _) = line.match_indices(label).find(|(at, _)| !line[..*at].ends_with(is_in_word))?;
        Some((line, &line[at + label.len()..]))
    })
}

fn leading_number(text: &str) -> Option<u64> {
    text.split(|c| !is_in_word(c)).next()?.parse().ok()
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vllm_engine_counts_once() {
        let line = |tag: &str, size: &str| format!("{tag} INFO GPU KV cache size: {size} tokens\n");
        let [first, second] = ["(EngineCore_DP0 pid=1)", "(EngineCore_DP1 pid=2)"];
        let restarted =
            [line(first, "9"), line("", "7"), line(second, "2,000"), line("(EngineCore_DP0 pid=3)", "1,000")];
        assert_eq!(vllm(&restarted.concat()), Some(3000.0));
        assert_eq!(vllm(&[line("", "7"), line("(Worker pid=1)", "7")].concat()), Some(14.0));
        assert_eq!(vllm(&line(first, "0")), None);
    }

    #[test]
    fn a_lone_sglang_rank_stands_for_all() {
        let arguments = "ServerArgs(moe_dp_size=2, max_total_num_tokens=None, dp_size=4)\n";
        let rank = |rank: u32| format!("[12:00 DP{rank} TP{rank} EP{rank}] max_total_num_tokens=100, x=1\n");
        assert_eq!(sglang(&[arguments, &rank(0), &rank(0)].concat()), Some(400.0));
        assert_eq!(sglang(&[arguments, &rank(0), &rank(1)].concat()), Some(200.0));
        assert_eq!(sglang("[TP0] swa_max_total_num_tokens=5 max_total_num_tokens=100"), Some(100.0));
        assert_eq!(sglang(arguments), None);
    }
}
