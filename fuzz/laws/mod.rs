//! What must hold for any input. A law panics where it does not.

mod changelog;
mod images;
mod prometheus;
mod shell;
mod traces;
mod wire;
mod yaml;

pub(crate) type Law = fn(&[u8]);

/// Each has a folder of its name in `fuzz/seeds`.
pub(crate) const TARGETS: [(&str, Law); 9] = [
    ("changelog", changelog::holds),
    ("events", wire::events_hold),
    ("http", wire::http_holds),
    ("images", images::holds),
    ("prometheus", prometheus::holds),
    ("shell", shell::holds),
    ("sse", wire::sse_holds),
    ("traces", traces::holds),
    ("yaml", yaml::holds),
];
