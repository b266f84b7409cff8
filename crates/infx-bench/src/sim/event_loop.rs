//! The server's one thread: accepting, reading requests, and writing tokens when they are due.

use std::collections::VecDeque;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mio::net::{TcpListener, TcpStream};

use super::engine::{Engine, Ticket};
use super::generation::{Generation, INJECTED, Next};
use super::http::{Request, RequestParser, Response};
use super::routes::{Action, route};
use super::{Exit, FaultKind, Simulator};
use crate::net::{Clock, Connection, Flow, Poller, READ_BUFFER_BYTES, Ready};
use crate::tokenizer::Tokenizer;

const LISTENER: usize = usize::MAX;
const LONGEST_WAIT: Duration = Duration::from_millis(20);
/// Steps taken before the sockets get another look.
const STEPS_PER_TURN: usize = 64;
/// Overdue events of one stream are written together, up to about this much.
const BYTES_PER_WRITE: usize = 32 * 1024;

pub(super) fn serve(simulator: Simulator, stop: &AtomicBool) -> io::Result<Exit> {
    let Simulator { listener, settings, tls, .. } = simulator;
    let mut listener = TcpListener::from_std(listener);
    let poller = Poller::new()?;
    poller.watch_listener(&mut listener, LISTENER)?;
    let tokenizer = settings.tokenizer.clone().unwrap_or_else(|| Arc::new(Tokenizer::builtin()));
    let (buffer, out, text) = (vec![0; READ_BUFFER_BYTES], Vec::new(), String::new());
    let (engine, uncounted) = (Engine::new(settings), VecDeque::new());
    let shared = Shared { clock: Clock::start(), engine, tokenizer, uncounted, buffer, out, text };
    let mut server = Server { listener, tls, poller, peers: Vec::new(), vacant: Vec::new(), backlog: false, shared };
    let mut ready = Vec::new();
    while !stop.load(Ordering::Relaxed) {
        server.turn(&mut ready)?;
        if server.shared.engine.has_crashed() {
            return Ok(Exit::Crashed);
        }
    }
    Ok(Exit::Stopped)
}

struct Server {
    listener: TcpListener,
    tls: Option<Arc<rustls::ServerConfig>>,
    poller: Poller,
    peers: Vec<Option<Peer>>,
    vacant: Vec<usize>,
    /// Whether connections may be waiting to be accepted.
    backlog: bool,
    shared: Shared,
}

struct Shared {
    clock: Clock,
    engine: Engine,
    tokenizer: Arc<Tokenizer>,
    /// The peers whose prompts may not have been counted yet.
    uncounted: VecDeque<usize>,
    buffer: Vec<u8>,
    /// What the peer being served is about to be sent.
    out: Vec<u8>,
    text: String,
}

impl Server {
    fn turn(&mut self, ready: &mut Vec<Ready>) -> io::Result<()> {
        let now = self.shared.clock.now();
        for _ in 0..STEPS_PER_TURN {
            let Some((due, ticket)) = self.shared.engine.pop_due(now) else { break };
            self.with_peer(ticket.key, |peer, shared| peer.step(ticket, due, shared));
        }
        let until_due = self.shared.engine.next_due().map(|due| due.saturating_sub(self.shared.clock.now()));
        let mut spare = until_due.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT);
        if !spare.is_zero() && ready.is_empty() && self.count_a_prompt() {
            spare = Duration::ZERO;
        }
        self.poller.wait(spare, ready)?;
        for &ready in &*ready {
            match ready.key {
                LISTENER => self.backlog = true,
                key => self.with_peer(key, |peer, shared| peer.receive(ready, shared)),
            }
        }
        self.accept();
        Ok(())
    }

    /// Returns whether there was one to count.
    fn count_a_prompt(&mut self) -> bool {
        let mut keys = std::iter::from_fn(|| self.shared.uncounted.pop_front());
        let active = keys.find_map(|key| self.peers[key].as_ref()?.active.as_ref());
        active.map(|active| active.generation.params.prompt.tokens()).is_some()
    }

    fn accept(&mut self) {
        while self.backlog {
            match self.listener.accept() {
                // A client that is gone already needs no answer.
                Ok((stream, _)) => drop(self.add_peer(stream)),
                // Out of files, say: the next turn tries again.
                Err(error) => return self.backlog = error.kind() != io::ErrorKind::WouldBlock,
            }
        }
    }

    fn add_peer(&mut self, stream: TcpStream) -> io::Result<()> {
        let session = self.tls.clone().map(rustls::ServerConnection::new).transpose().map_err(io::Error::other)?;
        let mut connection = Connection::new(stream, session.map(Into::into))?;
        let key = self.vacant.last().copied().unwrap_or(self.peers.len());
        self.poller.watch(&mut connection, key)?;
        match self.vacant.pop() {
            Some(key) => self.peers[key] = Some(Peer::new(key, connection)),
            None => self.peers.push(Some(Peer::new(key, connection))),
        }
        Ok(())
    }

    /// Lets a peer act, sends what it wrote, and drops it when its connection is over.
    fn with_peer(&mut self, key: usize, act: impl FnOnce(&mut Peer, &mut Shared) -> Flow) {
        let (Some(peer), shared) = (&mut self.peers[key], &mut self.shared) else { return };
        shared.out.clear();
        let mut flow = act(peer, shared);
        if flow == Flow::Open {
            peer.start_next_request(shared);
            flow = peer.send(shared).unwrap_or(Flow::Closed);
        }
        if flow == Flow::Closed {
            if let Some(active) = &peer.active {
                shared.engine.release(active.ticket, shared.clock.now());
            }
            self.peers[key] = None;
            self.vacant.push(key);
        }
    }
}

/// A client's connection.
struct Peer {
    key: usize,
    connection: Connection,
    parser: RequestParser,
    /// Whole requests, with when each arrived; or why the bytes were not one.
    requests: VecDeque<Result<(Request, Duration), String>>,
    active: Option<Active>,
    /// What the socket had no room for.
    unsent: Vec<u8>,
    close_when_idle: bool,
}

struct Active {
    ticket: Ticket,
    arrived: Duration,
    generation: Generation,
    /// The due time of a step that waits until the client has read what it was sent.
    held_back: Option<Duration>,
}

impl Peer {
    fn new(key: usize, connection: Connection) -> Self {
        let (parser, requests) = (RequestParser::default(), VecDeque::new());
        Self { key, connection, parser, requests, active: None, unsent: Vec::new(), close_when_idle: false }
    }

    fn receive(&mut self, ready: Ready, shared: &mut Shared) -> Flow {
        if !ready.readable {
            return Flow::Open;
        }
        shared.clock.synchronise();
        let flow = self.connection.read(&mut shared.buffer, ready.closing, |mut bytes, stamp| {
            let now = shared.clock.now();
            let arrived = stamp.map_or(now, |stamp| shared.clock.place(stamp, now));
            while self.requests.back().is_none_or(Result::is_ok)
                && let Some(request) = self.parser.next(&mut bytes).transpose()
            {
                self.requests.push_back(request.map(|request| (request, arrived)));
            }
        });
        flow.unwrap_or(Flow::Closed)
    }

    fn start_next_request(&mut self, shared: &mut Shared) {
        while self.active.is_none()
            && !self.close_when_idle
            && let Some(request) = self.requests.pop_front()
        {
            let framing = request.as_ref().map(|(request, _)| request.framing).unwrap_or_default();
            self.close_when_idle = !framing.keep_alive;
            let response = match request {
                Ok((request, arrived)) => self.start(&request, arrived, shared),
                Err(reason) => Some(Response::error("400 Bad Request", &reason)),
            };
            response.inspect(|response| response.write(framing, &mut shared.out));
        }
    }

    /// Starts to generate, or returns the whole response.
    fn start(&mut self, request: &Request, arrived: Duration, shared: &mut Shared) -> Option<Response> {
        let Shared { engine, out, .. } = shared;
        if arrived < engine.settings.startup {
            return Some(Response::error("503 Service Unavailable", "the model is still loading"));
        }
        let params = match route(request, engine, &shared.tokenizer) {
            Action::Respond(response) => return Some(response),
            Action::Generate(params) => params,
        };
        let (ticket, fault) = engine.number(self.key);
        if fault == Some(FaultKind::HttpError) {
            return Some(Response::error("500 Internal Server Error", INJECTED));
        }
        engine.enqueue(ticket, Rc::clone(&params.prompt), arrived);
        shared.uncounted.push_back(self.key);
        let generation = Generation::begin(params, ticket.number, fault, request.framing, out);
        self.active = Some(Active { ticket, arrived, generation, held_back: None });
        None
    }

    /// Takes the step that was due at `due`, and any later ones that are overdue too.
    fn step(&mut self, ticket: Ticket, mut due: Duration, shared: &mut Shared) -> Flow {
        let Some(active) = self.active.as_mut().filter(|active| active.ticket == ticket) else { return Flow::Open };
        if !self.unsent.is_empty() {
            active.held_back = Some(due);
            return Flow::Open;
        }
        let (engine, now) = (&mut shared.engine, shared.clock.now());
        loop {
            let before = active.generation.generated;
            let next = active.generation.step(engine.settings.tokens_per_event, &mut shared.text, &mut shared.out);
            match (before, active.generation.generated - before) {
                (_, 0) => {}
                (0, _) => engine.counters.count_first_token(now.saturating_sub(active.arrived)),
                (_, tokens) => engine.counters.count_decode_step(tokens),
            }
            match next {
                Next::AnotherStep => due = engine.step_after(due),
                Next::Silence => return Flow::Open,
                Next::Finished | Next::HangUp => {
                    engine.counters.prompt_tokens += active.generation.params.prompt.tokens();
                    engine.release(ticket, due);
                    self.close_when_idle |= next == Next::HangUp;
                    self.active = None;
                    return Flow::Open;
                }
            }
            if due > now || shared.out.len() >= BYTES_PER_WRITE {
                // A stream that is behind goes to the back, so that unpaced streams take turns.
                engine.wake(ticket, due.max(now));
                return Flow::Open;
            }
        }
    }

    fn send(&mut self, shared: &mut Shared) -> io::Result<Flow> {
        if self.unsent.is_empty() {
            let written = self.connection.write(&shared.out)?;
            self.unsent = shared.out[written..].to_vec();
        } else {
            self.unsent.extend_from_slice(&shared.out);
            let written = self.connection.write(&self.unsent)?;
            self.unsent.drain(..written);
        }
        match &mut self.active {
            _ if !self.unsent.is_empty() => {}
            Some(active) => active.held_back.take().into_iter().for_each(|due| shared.engine.wake(active.ticket, due)),
            None if self.close_when_idle && self.connection.flush()? => return Ok(Flow::Closed),
            None => {}
        }
        Ok(Flow::Open)
    }
}
