//! Prometheus text: any label survives its escaping, a bad line harms no other, and readings are finite.

use infx_bench::internal::{Reading, samples};

pub(super) fn holds(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let label = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let scrape = format!("{text}\nlast{{a=\"{label}\",b=\"2\"}} 3 1700000000\n");
    let last = samples(&scrape).last().unwrap();
    assert_eq!((last.name, last.label("a"), last.label("b"), last.value), ("last", Some(&*label), Some("2"), 3.0));
    assert_eq!(samples(&scrape).count(), samples(&text).count() + 1);

    if let Some(it) = Reading::parse(&text) {
        let numbers = [it.running, it.queued, it.drafts, it.accepted_tokens, it.recent_acceptance_length];
        assert!(numbers.into_iter().flatten().all(f64::is_finite), "JSON cannot hold {it:?}");
    }
}
