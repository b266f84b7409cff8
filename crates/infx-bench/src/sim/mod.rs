//! An OpenAI-compatible server that runs no model and keeps a known schedule.
//!
//! ```
//! use std::time::Duration;
//! use infx_bench::sim::{Settings, Simulator};
//!
//! let mut settings = Settings::default();
//! settings.ttft = Duration::from_millis(100);
//! let server = Simulator::bind("127.0.0.1:0", settings)?.spawn()?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod engine;
mod event_loop;
mod generation;
mod http;
mod metrics;
mod prefix_cache;
mod prompt;
mod routes;
mod settings;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::{io, thread};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub use settings::{Fault, FaultKind, Settings};

use crate::net::{self, limits};

/// The kernel lowers both to what it allows.
const ACCEPT_QUEUE: i32 = 65_535;
const OPEN_FILES: u64 = 1 << 20;

/// Why a simulator stopped serving.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// It was asked to.
    Stopped,
    /// It reached [`Settings::exit_after`].
    Crashed,
}

/// A simulated server that has its port, and is not serving yet.
#[derive(Debug)]
pub struct Simulator {
    listener: TcpListener,
    address: SocketAddr,
    settings: Settings,
    tls: Option<Arc<rustls::ServerConfig>>,
}

impl Simulator {
    /// Listens on `address`. With port 0, [`address`](Self::address) tells which was chosen.
    pub fn bind(address: impl ToSocketAddrs, settings: Settings) -> io::Result<Self> {
        limits::raise_open_files(OPEN_FILES);
        let listener = TcpListener::bind(address)?;
        rustix::net::listen(&listener, ACCEPT_QUEUE)?;
        listener.set_nonblocking(true)?;
        Ok(Self { address: listener.local_addr()?, listener, settings, tls: None })
    }

    /// Serves HTTPS with this certificate chain and private key, both in PEM.
    pub fn with_tls(mut self, certificates: &[u8], key: &[u8]) -> io::Result<Self> {
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(certificates).collect();
        let chain = chain.map_err(|error| io::Error::other(format!("the certificate is not PEM: {error}")))?;
        if chain.is_empty() {
            return Err(io::Error::other("the certificate chain is empty, or not PEM"));
        }
        let key = PrivateKeyDer::from_pem_slice(key);
        let key = key.map_err(|error| io::Error::other(format!("the private key is not PEM: {error}")))?;
        let config = rustls::ServerConfig::builder_with_provider(net::cryptography())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        self.tls = Some(Arc::new(config.map_err(io::Error::other)?));
        Ok(self)
    }

    /// The address it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its base URL, such as `http://127.0.0.1:8000`.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves on this thread until `stop` is set.
    pub fn run(self, stop: &AtomicBool) -> io::Result<Exit> {
        event_loop::serve(self, stop)
    }

    /// Serves on a new thread until the handle is dropped.
    pub fn spawn(self) -> io::Result<Handle> {
        let (url, stop) = (self.url(), Arc::new(AtomicBool::new(false)));
        let seen_stop = Arc::clone(&stop);
        let thread = thread::Builder::new().name("sim".to_owned()).spawn(move || self.run(&seen_stop))?;
        Ok(Handle { url, stop, thread: Some(thread) })
    }
}

/// A simulator on a thread of its own, which stops when this is dropped.
#[derive(Debug)]
pub struct Handle {
    url: String,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<io::Result<Exit>>>,
}

impl Handle {
    /// Its base URL, such as `http://127.0.0.1:8000`.
    pub fn url(&self) -> String {
        self.url.clone()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        // Its clients have already seen whatever went wrong.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
