//! A loopback HTTP server that takes one request on each connection.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    /// With names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Value,
}

#[derive(Clone, Debug)]
pub(crate) struct Response {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

impl Response {
    pub(crate) fn json(status: u16, body: &Value) -> Self {
        Self::bytes(status, body.to_string().into()).with("Content-Type", "application/json")
    }

    pub(crate) fn bytes(status: u16, body: Vec<u8>) -> Self {
        Self { status, headers: String::new(), body }
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

/// Serves until the tests end, and returns its address.
pub(crate) fn serve(answer: impl Fn(&Request) -> Response + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let Some(request) = read(&stream) else { continue };
            let Response { status, headers, body } = answer(&request);
            let head =
                format!("HTTP/1.1 {status} -\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            // A client may leave once it has the status.
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    address
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let lines = Vec::from_iter(reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let mut words = lines.first()?.split(' ');
    let (method, target) = (words.next()?.to_owned(), words.next()?);
    // `gh` takes this server for its proxy, and so names the host.
    let target = target.trim_start_matches("http://api.github.localhost").replace("%2F", "/");
    let (path, query) = target.split_once('?').unwrap_or((&target, ""));
    let pair = |text: &str, separator| text.split_once(separator).map(|(a, b)| (a.to_lowercase(), b.to_owned()));
    let headers: HashMap<_, _> = lines[1..].iter().filter_map(|line| pair(line, ": ")).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    while headers.contains_key("transfer-encoding") {
        let size = u64::from_str_radix(&reader.by_ref().lines().next()?.ok()?, 16).ok()?;
        reader.by_ref().take(size).read_to_end(&mut body).ok()?;
        reader.read_exact(&mut [0; 2]).ok()?;
        if size == 0 {
            break;
        }
    }
    let query = query.split('&').filter_map(|it| pair(it, "=")).collect();
    Some(Request {
        method,
        path: path.to_owned(),
        query,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}
