//! What Slurm says about jobs and nodes, through its own commands.

pub(crate) mod hostlist;

use std::time::{Duration, Instant};

use crate::process::login::{CommandError, Login};

/// How long a job may stay `COMPLETING` before it counts as ended.
pub(crate) const COMPLETING_TIMEOUT: Duration = Duration::from_secs(120);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(300);

/// Why Slurm gave no answer. This never means that a job has ended.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SlurmError {
    #[error(transparent)]
    Command(#[from] CommandError),
    #[error("it is still there {} s after scancel", CANCEL_TIMEOUT.as_secs())]
    NotCancelled,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Pending,
    Active,
    /// `COMPLETING`: Slurm does not show the final state yet.
    Completing,
    /// Ended in this state, such as `COMPLETED` or `NODE_FAIL`.
    Ended(String),
    /// Neither the controller nor the accounts remember the job.
    Forgotten,
}

impl State {
    /// States carry suffixes, as in `CANCELLED by 0` and `CANCELLED+`.
    fn parse(text: &str) -> Self {
        const FINAL: &str = "COMPLETED FAILED CANCELLED TIMEOUT NODE_FAIL OUT_OF_MEMORY PREEMPTED BOOT_FAIL DEADLINE";
        const WAITING: [&str; 4] = ["PENDING", "REQUEUE", "RESV_DEL_HOLD", "SPECIAL_EXIT"];
        match FINAL.split(' ').find(|state| text.starts_with(state)) {
            Some(state) => Self::Ended(state.to_owned()),
            None if WAITING.iter().any(|state| text.starts_with(state)) => Self::Pending,
            None if text.starts_with("COMPLETING") => Self::Completing,
            None => Self::Active,
        }
    }

    pub(crate) fn is_over(&self) -> bool {
        matches!(self, Self::Ended(_) | Self::Forgotten)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Status {
    pub(crate) state: State,
    pub(crate) nodes: Vec<String>,
    /// Why the job waits, or why it ended.
    pub(crate) reason: String,
}

impl Status {
    fn parse(line: &str) -> Self {
        let [state, nodes, reason] = fields(line);
        let nodes = hostlist::expand(nodes).filter(|_| nodes != "None assigned").unwrap_or_default();
        Self { state: State::parse(state), nodes, reason: reason.to_owned() }
    }
}

/// One node in one partition.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) partition: String,
    pub(crate) is_default_partition: bool,
    pub(crate) partition_state: String,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) state: String,
    pub(crate) gres: String,
    pub(crate) reason: String,
}

/// A job of this user that the controller still knows.
#[derive(Clone, Debug)]
pub(crate) struct Queued {
    pub(crate) id: String,
    pub(crate) state: State,
    /// Seconds since the epoch.
    pub(crate) submitted: i64,
    pub(crate) comment: String,
    pub(crate) name: String,
    pub(crate) folder: String,
}

/// The fields of a line. The last one may hold the separator.
fn fields<const N: usize>(line: &str) -> [&str; N] {
    let mut parts = line.splitn(N, '|');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

fn ask(login: &Login, argv: &[&str]) -> Result<String, SlurmError> {
    let mut command = login.command(argv);
    command.env("SLURM_TIME_FORMAT", "%s");
    Ok(login.output(command)?)
}

/// The state of a job, from the controller or, once that has forgotten it, from the accounts.
pub(crate) fn status(login: &Login, id: &str) -> Result<Status, SlurmError> {
    let jobs = format!("--jobs={id}");
    let listed = match ask(login, &["squeue", "--noheader", "--states=all", &jobs, "--format=%T|%N|%r"]) {
        Err(SlurmError::Command(error)) if error.stderr_has("Invalid job id") => String::new(),
        answer => answer?,
    };
    // An array or a heterogeneous job has several lines: it runs while any part does, and fails if any part has.
    let rank = |status: &Status| (status.state.is_over(), status.state == State::Ended("COMPLETED".into()));
    let accounted = |source| {
        let format = "--format=State,NodeList,ExitCode";
        let lines = ask(login, &["sacct", source, "--noheader", "--parsable2", &jobs, format]).ok()?;
        lines.lines().next().map(Status::parse).filter(|status| status.state.is_over())
    };
    let status = listed.lines().map(Status::parse).min_by_key(rank);
    let forgotten = || Status { state: State::Forgotten, ..Status::parse("") };
    Ok(status.or_else(|| accounted("--allocations")).or_else(|| accounted("--completion")).unwrap_or_else(forgotten))
}

pub(crate) fn nodes(login: &Login) -> Result<Vec<Node>, SlurmError> {
    let lines = ask(login, &["sinfo", "--noheader", "--Node", "--all", "--format=%N|%P|%a|%l|%T|%G|%E"])?;
    let node = |line| {
        let [name, partition, partition_state, time_limit, state, gres, reason] = fields(line).map(str::to_owned);
        Node {
            name,
            is_default_partition: partition.ends_with('*'),
            partition: partition.trim_end_matches('*').to_owned(),
            partition_state,
            time_limit: parse_time(&time_limit),
            state,
            gres,
            reason,
        }
    };
    Ok(lines.lines().map(node).collect())
}

pub(crate) fn own_jobs(login: &Login) -> Result<Vec<Queued>, SlurmError> {
    let user = format!("--user={}", login.host.uid);
    let job = |line| {
        let [id, state, submitted, comment, name, folder] = fields(line).map(str::to_owned);
        Queued {
            id,
            state: State::parse(&state),
            submitted: submitted.parse().unwrap_or_default(),
            comment,
            name,
            folder,
        }
    };
    Ok(ask(login, &["squeue", "--noheader", "--all", "--states=all", &user, "--format=%F|%T|%V|%k|%j|%Z"])?
        .lines()
        .map(job)
        .collect())
}

/// Cancels a job, and waits a bounded time for it to go: `scancel` succeeds whatever happens.
pub(crate) fn cancel(login: &Login, id: &str) -> Result<(), SlurmError> {
    let started = Instant::now();
    ask(login, &["scancel", "--quiet", id])?;
    while !status(login, id)?.state.is_over() {
        if started.elapsed() > CANCEL_TIMEOUT {
            return Err(SlurmError::NotCancelled);
        }
        std::thread::sleep(poll_interval(started));
    }
    Ok(())
}

/// Quick at first, and gentle on the controller once a wait has turned out long.
pub(crate) fn poll_interval(since: Instant) -> Duration {
    (since.elapsed() / 8).clamp(Duration::from_millis(100), Duration::from_secs(10))
}

/// The job id in a line that `salloc`, `sbatch` or `srun` prints when it submits.
pub(crate) fn announced_job(line: &str) -> Option<&str> {
    let after = |marker| line.split_once(marker).map(|(_, rest)| rest);
    let rest = after("Pending job allocation ").or_else(|| after("Granted job allocation "));
    let rest = rest.or_else(|| after("Submitted batch job "))?;
    job_id(rest.split(' ').next()?)
}

/// A whole line as `sbatch --parsable` prints it: `ID` or `ID;CLUSTER`.
pub(crate) fn job_id(line: &str) -> Option<&str> {
    line.trim().split(';').next().filter(|id| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit()))
}

/// `[DAYS-][HOURS:]MINUTES:SECONDS`, as `sinfo` prints a limit. `None` for `infinite`.
fn parse_time(text: &str) -> Option<Duration> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let seconds =
        clock.split(':').try_fold(0, |total, part| Some(total * 60 + u64::from(part.parse::<u16>().ok()?)))?;
    Some(Duration::from_secs(u64::from(days.parse::<u32>().ok()?) * 86_400 + seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_final_states_end_a_job() {
        assert_eq!(State::parse("CANCELLED by 0"), State::Ended("CANCELLED".into()));
        assert_eq!(State::parse("COMPLETING"), State::Completing);
        assert_eq!(State::parse("REQUEUE_HOLD"), State::Pending);
        assert_eq!(Status::parse("FAILED|n[2-3]|NonZeroExitCode").nodes, ["n2", "n3"]);
    }

    #[test]
    fn ids_and_limits_are_read_as_slurm_prints_them() {
        assert_eq!(announced_job("salloc: Pending job allocation 12"), Some("12"));
        assert_eq!(announced_job("Submitted batch job 16 on cluster lab"), Some("16"));
        assert_eq!((job_id("17;lab"), job_id("17 nodes")), (Some("17"), None));
        assert_eq!(parse_time("1-02:00:30"), Some(Duration::from_secs(93_630)));
        assert_eq!((parse_time("30:00"), parse_time("infinite")), (Some(Duration::from_secs(1800)), None));
    }
}
