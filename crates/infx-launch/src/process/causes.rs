//! What the messages of Slurm, srtctl, enroot, pyxis, Docker and Podman mean.

/// What a message says of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// The job is wrong, and would fail again anywhere.
    Config,
    /// The cluster cannot take the job just now.
    Passing,
    /// Other nodes may do better.
    Node,
    /// Somebody has ended the job, and would not want it back.
    Withdrawn,
}

/// The first row that matches any line decides. A `*` stands for any text.
const CAUSES: &[(&str, Class)] = &[
    ("Something is wrong with the boot of the nodes", Class::Node),
    ("has been cancelled", Class::Withdrawn),
    // Slurm names the limit on one line, and has one sentence for all of them on the next.
    ("error: *SubmitJob", Class::Passing),
    ("error: QOS", Class::Config),
    ("error: Assoc", Class::Config),
    ("Job violates accounting/QOS policy", Class::Passing),
    ("Unable to contact slurm controller", Class::Passing),
    ("in standby mode", Class::Passing),
    ("Zero Bytes were transmitted or received", Class::Passing),
    ("Socket timed out", Class::Passing),
    ("Munge", Class::Passing),
    ("Protocol authentication error", Class::Passing),
    ("Communication * failure", Class::Passing),
    ("Message * failure", Class::Passing),
    ("Unexpected message received", Class::Passing),
    ("Rate limit exceeded", Class::Passing),
    ("MaxJobCount limit reached", Class::Passing),
    ("I/O error writing script", Class::Passing),
    ("Requested nodes are busy", Class::Passing),
    ("Required * not available (", Class::Passing),
    ("Invalid account", Class::Config),
    ("Invalid qos", Class::Config),
    ("Invalid partition", Class::Config),
    ("srun: unrecognized option", Class::Config),
    ("manifest unknown", Class::Config),
    ("failed to resolve reference*: not found", Class::Config),
    ("error code: 404", Class::Config),
    ("error code: 401", Class::Config),
    ("error code: 403", Class::Config),
    ("404 Not Found", Class::Config),
    ("unauthorized: ", Class::Config),
    ("no matching manifest for", Class::Config),
    ("no image found in * for architecture", Class::Config),
    ("repository does not exist", Class::Config),
    ("access to the resource is denied", Class::Config),
    ("Invalid image reference", Class::Config),
    // A registry's limit is not the fault of the node that met it.
    ("toomanyrequests", Class::Passing),
    ("error code: 429", Class::Passing),
    ("timed out", Class::Node),
    ("temporarily", Class::Node),
];

/// How `salloc`, `sbatch` and `srun` say that no job was made.
pub(crate) const NO_JOB: [&str; 3] =
    ["Job submit/allocate failed", "Batch job submission failed", "Unable to allocate resources"];

/// How `srun` says that it never started its program.
pub(crate) const NO_STEP: [&str; 4] =
    ["srun: unrecognized option", "Unable to confirm allocation", "Unable to create step", "Application launch failed"];

/// Lines that follow a failure, and say nothing of its cause.
const ECHOES: [&str; 12] = [
    "spank",
    "srun: *: task ",
    "srun: Terminating ",
    "srun: Check SLURM_JOB_ID",
    "pyxis: child * failed",
    "pyxis: couldn't start container",
    "pyxis: container was not started successfully by another task",
    "pyxis: if the image has an unusual entrypoint",
    "pyxis: failed to import docker image",
    "pyxis: printing ",
    "See '* --help'",
    "Run '* --help' for more information",
];

/// The class of a failure that ended in these lines, and the line that shows it.
pub(crate) fn find<'a>(lines: &[&'a str]) -> Option<(Class, &'a str)> {
    CAUSES.iter().find_map(|&(pattern, class)| Some((class, *lines.iter().rfind(|line| has(line, pattern))?)))
}

/// A shell's trace is no cause either.
pub(super) fn is_echo(line: &str) -> bool {
    line.starts_with('+') || ECHOES.iter().any(|pattern| has(line, pattern))
}

fn has(line: &str, pattern: &str) -> bool {
    pattern.split('*').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// The error in the last lines of a program that reports on stdout and wraps its lines, as srtctl does.
pub(crate) fn report_in(lines: &[String]) -> Option<String> {
    let begins = |line: &String| line.starts_with('❌') || line.starts_with("Error") || line.contains("error: ");
    let words = lines[lines.iter().position(begins)?..].iter().flat_map(|line| line.split_whitespace());
    Some(words.collect::<Vec<_>>().join(" "))
}

/// A line without the escapes that colour it.
pub(crate) fn without_colour(line: &str) -> String {
    let mut pieces = line.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once(|end: char| end.is_ascii_alphabetic()).map_or("", |(_, text)| text));
    std::iter::once(first).chain(rest).collect()
}
