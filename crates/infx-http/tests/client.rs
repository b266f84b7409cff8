//! The client against scripted servers on loopback.
#![allow(clippy::unwrap_used)]

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use infx_http::{Authorization, Client, Error, Method, Request, Settings, StatusCode, Url};

fn reply(status: u16, header: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\n{header}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

fn ok(body: &str) -> String {
    reply(200, "Server: mock", body)
}

/// Gives these replies in turn, and passes on the head of each request.
fn serve(replies: impl Into<Vec<String>>) -> (Url, Receiver<String>) {
    let (listener, replies, (sender, seen)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), replies.into(), mpsc::channel());
    let url = format!("http://{}/file?signature=secret", listener.local_addr().unwrap()).parse().unwrap();
    std::thread::spawn(move || {
        for (reply, stream) in replies.into_iter().zip(listener.incoming()) {
            let mut stream = stream.unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            drop(sender.send(lines.collect::<Vec<_>>().join("\n")));
            stream.write_all(reply.as_bytes()).unwrap();
        }
    });
    (url, seen)
}

fn client() -> Client {
    Client::new(Settings::new("test")).unwrap()
}

#[test]
fn limits_are_waited_out_with_no_process_wide_tls_provider() {
    let (url, _) = serve([reply(429, "RateLimit: \"api\";r=0;t=1", ""), reply(503, "Retry-After: 0", ""), ok("a")]);
    let (sender, pauses) = mpsc::channel();
    let client = Client::new(Settings::new("test").on_pause(move |_, pause| sender.send(pause).unwrap())).unwrap();
    assert_eq!(client.send(&Request::new(Method::GET, url), 1).unwrap().1, b"a");
    assert_eq!(Vec::from_iter(pauses.try_iter()), [1000, 500].map(Duration::from_millis));
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
}

#[test]
fn a_post_is_repeated_after_a_rate_limit_but_not_after_a_server_error() {
    let (url, seen) = serve([reply(403, "Retry-After: 0", ""), reply(502, "Retry-After: 0", ""), ok("")]);
    let sent = client().send(&Request::new(Method::POST, url), 0);
    assert!(matches!(sent, Err(Error::Server { status: StatusCode::BAD_GATEWAY, .. })));
    assert_eq!(seen.try_iter().count(), 2);
}

#[test]
fn credentials_stay_with_their_origin_and_a_redirect_keeps_its_headers() {
    let (store, seen_by_store) = serve([ok("a")]);
    let (url, seen) = serve([reply(302, "Location: /next", ""), reply(302, &format!("Location: {store}"), "")]);
    let request = Request::new(Method::GET, url).with_authorization(Authorization::new("Bearer", "secret"));
    let (head, _) = client().send(&request, 1).unwrap();

    assert_eq!(head.redirects()[0].header("location"), Some("/next"));
    assert_eq!(seen.try_iter().filter(|head| head.contains("Bearer secret")).count(), 2);
    assert!(!seen_by_store.recv().unwrap().contains("Bearer"));
    assert!(!format!("{request} {request:?} {head:?}").contains("secret"));
}

#[test]
fn a_download_starts_again_if_it_breaks_off_but_not_if_the_reader_fails() {
    let (url, seen) = serve([ok("whole").replace("whole", "wh"), ok("whole"), ok("whole")]);
    let (client, request) = (client(), Request::new(Method::GET, url));
    assert_eq!(client.stream(&request, |_, body| io::read_to_string(body)).unwrap().unwrap(), "whole");
    assert!(client.stream(&request, |_, body| io::copy(body, &mut &mut [0; 2][..])).unwrap().is_err());
    assert_eq!(seen.try_iter().count(), 3);
}

#[test]
fn a_long_body_a_long_wait_and_a_circle_of_redirects_are_errors() {
    let send = |replies: Vec<String>| client().send(&Request::new(Method::GET, serve(replies).0), 1).unwrap_err();
    assert!(matches!(send(vec![ok("ab")]), Error::TooLarge { limit: 1, .. }));
    assert!(matches!(send(vec![reply(429, "Retry-After: 91", "")]), Error::RateLimited { wait: Some(_), .. }));
    assert!(matches!(send(vec![reply(307, "Location: /", ""); 11]), Error::Redirects { .. }));
}

#[test]
fn a_proxy_serves_other_hosts_but_not_this_machine() {
    let ((proxy, seen), (local, _)) = (serve([ok("proxied")]), serve([ok("direct")]));
    let client =
        Client::new(Settings::new("test").with_proxy(Some(proxy.origin().ascii_serialization()), None)).unwrap();
    let get = |url| client.send(&Request::new(Method::GET, url), 10).unwrap().1;
    assert_eq!(get(local), b"direct");
    assert_eq!(get("http://hub.invalid/a".parse().unwrap()), b"proxied");
    assert!(seen.recv().unwrap().starts_with("GET http://hub.invalid/a "));
}
