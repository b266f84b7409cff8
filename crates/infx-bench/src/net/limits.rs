//! What the operating system allows: open files, local ports and memory.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Raises the limit on open files to `wanted`, or as near as allowed, and returns the limit.
pub(crate) fn raise_open_files(wanted: u64) -> u64 {
    let limit = getrlimit(Resource::Nofile);
    let (soft, hard) = (limit.current.unwrap_or(u64::MAX), limit.maximum.unwrap_or(u64::MAX));
    let raised = wanted.min(hard);
    if raised > soft && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit }).is_ok() {
        return raised;
    }
    soft
}

/// How many connections can be open to one address, where the system tells.
pub(crate) fn local_ports() -> Option<u64> {
    let range = std::fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").ok()?;
    let mut ends = range.split_whitespace().map(str::parse::<u64>);
    let (first, last) = (ends.next()?.ok()?, ends.next()?.ok()?);
    (last + 1).checked_sub(first)
}

/// The most memory that this process could have, where the system tells.
pub(crate) fn memory() -> Option<u64> {
    #[cfg(target_os = "linux")]
    let installed = Some(rustix::system::sysinfo()).map(|info| info.totalram * u64::from(info.mem_unit));
    #[cfg(not(target_os = "linux"))]
    let installed = None;
    let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    [installed, container, getrlimit(Resource::As).current].into_iter().flatten().min()
}
