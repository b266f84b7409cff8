//! A server that records its requests and answers as a test tells it to.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::net::{AddressFamily, SocketType};

pub(crate) const TOKEN: &str = "data: {\"choices\":[{\"text\":\" the\"}]}\n\n";
pub(crate) const END: &str = "data: {\"usage\":{\"prompt_tokens\":16,\"completion_tokens\":4}}\n\ndata: [DONE]\n\n";

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// The number of its connection.
    pub connection: usize,
    pub head: String,
    pub body: String,
}

impl Request {
    pub(crate) fn path(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub(crate) struct Scripted {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Scripted {
    /// Answers every POST with a good stream.
    pub(crate) fn good() -> Self {
        Self::posts(|_, stream| stream.write_all(good_response().as_bytes()))
    }

    /// `answer` gets each POST, by its number from 0. Every GET is a 404.
    pub(crate) fn posts(answer: impl Fn(usize, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self::start(move |request, earlier_posts, stream| match request.head.starts_with("POST") {
            true => answer(earlier_posts, stream),
            false => stream.write_all(response("404 Not Found", "").as_bytes()),
        })
    }

    /// An error from `answer` closes the connection.
    pub(crate) fn start(
        answer: impl Fn(&Request, usize, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        let serve = Arc::new(move |connection, stream: TcpStream| -> io::Result<()> {
            stream.set_nodelay(true)?;
            let mut reader = BufReader::new(stream);
            loop {
                let request = read_request(connection, &mut reader)?;
                let mut seen = requests.lock().unwrap();
                let earlier_posts = seen.iter().filter(|request| request.head.starts_with("POST")).count();
                seen.push(request.clone());
                drop(seen);
                answer(&request, earlier_posts, reader.get_mut())?;
            }
        });
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().enumerate() {
                let serve = Arc::clone(&serve);
                thread::spawn(move || serve(connection, stream?));
            }
        });
        server
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub(crate) fn posted(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.head.starts_with("POST")).collect()
    }
}

pub(crate) fn read_request(connection: usize, reader: &mut impl BufRead) -> io::Result<Request> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).unwrap_or(0);
    Ok(Request { connection, head, body: io::read_to_string(reader.take(length))? })
}

pub(crate) fn response(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

pub(crate) fn good_response() -> String {
    response("200 OK", &(TOKEN.repeat(4) + END))
}

pub(crate) fn hang_up() -> io::Result<()> {
    Err(io::ErrorKind::ConnectionAborted.into())
}

/// The URL of a port that is ours, for as long as the socket is kept, and refuses connections.
pub(crate) fn refusing_port() -> (String, OwnedFd) {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    rustix::net::bind(&socket, &SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).unwrap();
    let address = SocketAddr::try_from(rustix::net::getsockname(&socket).unwrap()).unwrap();
    (format!("http://{address}"), socket)
}

/// The whole response to a request that begins with `line`, such as `GET /health`.
pub(crate) fn call(url: &str, line: &str, body: &str) -> String {
    exchange(url, &format!("{line} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()))
}

/// All that the server sends in answer to `requests`, until it closes the connection.
pub(crate) fn exchange(url: &str, requests: &str) -> String {
    let mut stream = TcpStream::connect(url.strip_prefix("http://").unwrap()).unwrap();
    stream.write_all(requests.as_bytes()).unwrap();
    io::read_to_string(stream).unwrap()
}
