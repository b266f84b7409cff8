//! Opening connections to an endpoint.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};
use rustls_platform_verifier::BuilderVerifierExt;

use super::{Endpoint, TransportError};
use crate::net::{self, Connection};
use crate::protocol::{Failure, FailureKind};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) struct Dialer {
    pub(crate) endpoint: Endpoint,
    /// Looked up on first use, since the host may not exist until the server is ready.
    address: OnceLock<SocketAddr>,
    tls: Option<(Arc<ClientConfig>, ServerName<'static>)>,
}

impl Dialer {
    pub(crate) fn new(endpoint: Endpoint) -> Result<Self, TransportError> {
        let tls = endpoint.is_https().then(|| tls_settings(endpoint.host_and_port().0)).transpose();
        let tls = tls.map_err(|error| TransportError::Tls(error.to_string()))?;
        Ok(Self { endpoint, address: OnceLock::new(), tls })
    }

    /// Starts to connect. See [`Connection::establish`].
    pub(super) fn dial(&self) -> io::Result<Connection> {
        let session = self.tls.as_ref().map(|(config, name)| ClientConnection::new(config.clone(), name.clone()));
        let session = session.transpose().map_err(io::Error::other)?;
        Connection::new(mio::net::TcpStream::connect(self.address()?)?, session.map(Into::into))
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.address.get().is_some_and(|address| address.ip().is_loopback())
    }

    pub(super) fn failure(&self, error: &io::Error) -> Failure {
        let hint = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(_)) => " (to trust a private authority, set SSL_CERT_FILE)",
            Some(rustls::Error::InvalidMessage(_)) => " (does the server speak plain http?)",
            _ => "",
        };
        let authority = self.endpoint.authority();
        Failure::new(FailureKind::Connect, format_args!("cannot connect to {authority}: {error}{hint}"))
    }

    fn address(&self) -> io::Result<SocketAddr> {
        if let Some(&address) = self.address.get() {
            return Ok(address);
        }
        let candidates: Vec<_> = self.endpoint.host_and_port().to_socket_addrs()?.map(reachable_form).collect();
        let address = match candidates[..] {
            [only] => only,
            _ => first_that_answers(&candidates)?,
        };
        Ok(*self.address.get_or_init(|| address))
    }
}

fn tls_settings(host: String) -> Result<(Arc<ClientConfig>, ServerName<'static>), Box<dyn std::error::Error>> {
    let builder = ClientConfig::builder_with_provider(net::cryptography());
    let mut config = builder.with_safe_default_protocol_versions()?.with_platform_verifier()?.with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok((Arc::new(config), ServerName::try_from(host)?))
}

/// Scripts pass the address that the server listens on, `0.0.0.0`, and mean this machine.
fn reachable_form(mut address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    address
}

/// A name such as `localhost` has two addresses, and the server often listens on one.
fn first_that_answers(candidates: &[SocketAddr]) -> io::Result<SocketAddr> {
    let mut last_error = io::Error::other("the host has no address");
    for address in candidates {
        match std::net::TcpStream::connect_timeout(address, PROBE_TIMEOUT) {
            Ok(_) => return Ok(*address),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}
