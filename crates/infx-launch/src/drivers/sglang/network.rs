//! The addresses and ports by which a leg's servers find each other.

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use super::engine::{Port, address};
use super::outline::interface_step;
use crate::plan::step::{Place, Step};
use crate::run::{Fault, Session};
use crate::text::argv;

const PORTS_TO_TRY: usize = 200;

/// Binds each port, and the address of each node that has one.
pub(super) fn bind(session: &mut Session<'_>, interface: Option<&str>, ports: &[&Port]) -> Result<(), Fault> {
    let mut promised = HashSet::new();
    for port in ports {
        let host = match session.fill(&address(port.node).into()) {
            Ok(known) => known,
            Err(_) => find_address(session, port.node, interface)?.to_string(),
        };
        session.bind(address(port.node), &host);
        let candidates = (port.wanted..=u16::MAX).take(PORTS_TO_TRY);
        let number =
            session.free_port(port.node, candidates.filter(|&number| !promised.contains(&(host.clone(), number))))?;
        promised.insert((host, number));
        session.bind(port.value.clone(), number.to_string());
    }
    Ok(())
}

/// The named interface's address, else Slurm's for the node. A name in DNS may be one that the node cannot bind.
fn find_address(session: &mut Session<'_>, node: usize, interface: Option<&str>) -> Result<Ipv4Addr, Fault> {
    let name = session.nodes().get(node).cloned().unwrap_or_default();
    if let Some(interface) = interface {
        match interface_address(&session.capture(&interface_step(node, interface))?.stdout) {
            Some(address) => return Ok(address),
            None => session.warn(format!("{name} has no IPv4 address on {interface}, so its usual one is used")),
        }
    }
    if !session.plan.uses_slurm() {
        return Ok(Ipv4Addr::LOCALHOST);
    }
    let ask = argv!["sinfo", "--noheader", "--Node", "--all", format!("--nodes={name}"), "--format=%o"];
    let answer = session.capture(&Step::new("find the node's address", Place::Login, ask))?;
    let found = answer.stdout.split_whitespace().take(1).chain([name.as_str()]).find_map(resolve);
    found.ok_or_else(|| Fault::of_nodes(vec![name.clone()], format!("{name} has no IPv4 address in Slurm or in DNS")))
}

fn interface_address(listing: &str) -> Option<Ipv4Addr> {
    listing.split_whitespace().skip_while(|word| *word != "inet").nth(1)?.split('/').next()?.parse().ok()
}

fn resolve(host: &str) -> Option<Ipv4Addr> {
    let mut addresses = (host, 0).to_socket_addrs().ok()?;
    addresses.find_map(|address| if let SocketAddr::V4(address) = address { Some(*address.ip()) } else { None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_address_of_an_interface_counts() {
        let listing = "2: eno0    inet 192.0.2.7/24 brd 192.0.2.255 scope global eno0\n2: eno0    inet 192.0.2.8/24\n";
        assert_eq!(interface_address(listing), Some(Ipv4Addr::new(192, 0, 2, 7)));
        assert_eq!(interface_address(""), None);
    }
}
