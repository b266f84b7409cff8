//! A scripted HTTP server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use infx_registry::Reference;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// Such as `GET /v2/acme/engine/tags/list?n=1000`.
    pub line: String,
    pub authorization: Option<String>,
}

pub(crate) fn reply(status: u16, headers: &[&str], body: &str) -> String {
    let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
    format!("HTTP/1.1 {status} X\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

pub(crate) fn page(tags: &[impl serde::Serialize], next: Option<&str>) -> String {
    let link = next.map(|next| format!("Link: <{next}>; rel=\"next\""));
    reply(200, link.as_deref().as_slice(), &serde_json::json!({ "tags": tags }).to_string())
}

pub(crate) struct Mock {
    pub host: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// Gives these replies in turn, one a connection, and then stops listening.
    pub(crate) fn replying(replies: impl IntoIterator<Item = String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { host: listener.local_addr().unwrap().to_string(), seen: Arc::default() };
        let (seen, replies) = (Arc::clone(&mock.seen), Vec::from_iter(replies));
        std::thread::spawn(move || {
            for (reply, stream) in replies.into_iter().zip(listener.incoming()) {
                let mut stream = stream.unwrap();
                seen.lock().unwrap().push(read_request(&stream));
                stream.write_all(reply.as_bytes()).unwrap();
            }
        });
        mock
    }

    pub(crate) fn image(&self) -> Reference {
        format!("{}/acme/engine:v1.0", self.host).parse().unwrap()
    }

    pub(crate) fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> Request {
    let lines: Vec<_> =
        BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    Request {
        line: lines[0].trim_end_matches(" HTTP/1.1").to_owned(),
        authorization: lines.iter().find_map(|line| line.strip_prefix("authorization: ")).map(str::to_owned),
    }
}
