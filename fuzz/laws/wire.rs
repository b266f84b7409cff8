//! HTTP, server-sent events and the replies in them: neither framing nor a fast path may change a result.

use std::time::Duration;

use infx_bench::internal::{ReplyParser, SseItem, SseParser};
use infx_bench::protocol::{Api, Reply};

const HEAD: &str = "HTTP/1.1 200 OK\r\n";

fn reply(api: Api, response: &[u8], piece_len: usize) -> Reply {
    let mut parser = ReplyParser::new(api).keep_text(true);
    response.chunks(piece_len).for_each(|piece| parser.feed(piece, Duration::ZERO));
    parser.finish()
}

/// However a response is cut into reads, and however a body is framed, the reply is the same.
pub(super) fn http_holds(input: &[u8]) {
    let piece_len = input.len() % 13 + 2;
    let whole = reply(Api::Completions, input, usize::MAX);
    assert_eq!(reply(Api::Completions, input, 1), whole);
    assert_eq!(reply(Api::Completions, input, piece_len), whole);

    let body = input.windows(4).position(|it| it == b"\r\n\r\n").map_or(input, |end| &input[end + 4..]);
    let sized = [format!("{HEAD}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
    let mut chunked = format!("{HEAD}Transfer-Encoding: chunked\r\n\r\n").into_bytes();
    for chunk in body.chunks(piece_len).chain([&[][..]]) {
        chunked.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    assert_eq!(reply(Api::Completions, &chunked, 7), reply(Api::Completions, &sized, usize::MAX));
}

/// The incremental parser finds the events that a plain reading of the standard does.
pub(super) fn sse_holds(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for piece_len in [1, input.len() % 13 + 2, usize::MAX] {
        let (mut parser, mut events) = (SseParser::default(), Vec::new());
        let mut keep = |item: SseItem<'_>| {
            if let SseItem::Data(data) = item {
                events.push(String::from_utf8(data.to_vec()).unwrap());
            }
        };
        text.as_bytes().chunks(piece_len).for_each(|piece| parser.feed(piece, &mut keep));
        parser.finish(&mut keep);
        assert_eq!(events, events_by_the_standard(&text));
    }
}

fn events_by_the_standard(stream: &str) -> Vec<String> {
    let stream = stream.strip_prefix('\u{feff}').unwrap_or(stream).replace("\r\n", "\n").replace('\r', "\n");
    let (mut events, mut data) = (Vec::new(), Vec::new());
    for line in stream.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        match line.split_once(':').unwrap_or((line, "")) {
            ("data", value) => data.push(value.strip_prefix(' ').unwrap_or(value)),
            _ if line.is_empty() && !data.is_empty() => events.push(std::mem::take(&mut data).join("\n")),
            _ => {}
        }
    }
    events
}

/// Each line is an event. One that looks like the last takes a fast path, which a changing indent defeats.
pub(super) fn events_hold(input: &[u8]) {
    let read = |api, indent: usize| {
        let mut response = format!("{HEAD}\r\n").into_bytes();
        for (index, line) in input.split(|byte| b"\r\n".contains(byte)).enumerate() {
            let rest = line.strip_prefix(b"{").map(|rest| [b"{", &b" ".repeat(index * indent)[..], rest].concat());
            response.extend([b"data: ", rest.as_deref().unwrap_or(line), b"\n\n"].concat());
        }
        let mut reply = reply(api, &response, usize::MAX);
        // A message quotes the event, spaces and all.
        (reply.failure.take().map(|failure| failure.kind), reply)
    };
    for api in [Api::Completions, Api::Chat] {
        assert_eq!(read(api, 0), read(api, 1));
    }
}
