//! The client and the simulator share their HTTP code, so each also meets Python's.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::Ran;
use crate::{Run, Sim};

/// It gives half as many tokens as it is asked for, and exits when its standard input closes.
const SERVER: &str = r#"
import http.server, json, sys, threading

class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        ask = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        count = ask["max_tokens"] // 2
        for event in [{"choices": [{"text": " é"}]}] * count + [{"usage": {"completion_tokens": count}}]:
            self.wfile.write(f"data: {json.dumps(event)}\r\n\r\n".encode())

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
"#;

/// It sends two requests on one connection, the second in chunks.
const CLIENT: &str = r#"
import http.client, json, sys

connection = http.client.HTTPConnection(sys.argv[1])
ask = json.dumps({"prompt": " the first token", "max_tokens": 5, "stream": True, "stream_options": {"include_usage": True}})
for body in (ask, iter([ask[:9].encode(), ask[9:].encode()])):
    connection.request("POST", "/v1/completions", body)
    *events, done = [line[6:] for line in connection.getresponse().read().decode().splitlines() if line]
    usage = json.loads(events[-1])["usage"]
    print(len(events), usage["prompt_tokens"], usage["completion_tokens"], done)
"#;

#[test]
fn the_client_reads_pythons_server() {
    let mut python = Command::new("python3");
    let mut server = python.args(["-c", SERVER]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let run = Run::against(&format!("http://127.0.0.1:{port}"), "--random-output-len 6 --save-detailed").finish();
    server.wait().unwrap();
    let result = run.exits(0).result();
    assert_eq!((&result["total_output_tokens"], &result["generated_texts"][3]), (&12.into(), &" é é é".into()));
}

#[test]
fn pythons_client_reads_the_simulator() {
    let sim = Sim::start("");
    let address = sim.url.strip_prefix("http://").unwrap();
    Ran::of(Command::new("python3").args(["-c", CLIENT, address])).exits(0).prints("6 3 5 [DONE]\n6 3 5 [DONE]\n");
}
