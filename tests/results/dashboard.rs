//! A mock of InferenceX's dashboard, and rows in its shape.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::with;

pub(crate) const RUN: &str = "https://example.com/actions/runs/26";

/// The published row of [`result`](crate::result).
pub(crate) fn row(changes: Value) -> Value {
    let base = json!({
        "id": 1, "hardware": "h200", "framework": "vllm", "model": "owl", "precision": "fp8", "spec_method": "none",
        "disagg": false, "is_multinode": false, "prefill_tp": 8, "prefill_ep": 1, "prefill_num_workers": 0,
        "decode_tp": 8, "decode_ep": 1, "decode_dp_attention": false, "decode_num_workers": 0,
        "benchmark_type": "single_turn", "offload_mode": "off", "isl": 8192, "osl": 1024, "conc": 8,
        "image": "acme/serve:v0", "date": "2026-05-18", "run_url": format!("{RUN}/attempts/2"),
        "metrics": {"tput_per_gpu": 1000, "median_ttft": 0.5, "median_tpot": 0.02, "median_e2el": 20},
    });
    with(base, changes)
}

pub(crate) fn eval(score: f64, changes: Value) -> Value {
    let metrics = json!({"em_strict": score, "em_strict_se": 0.00556, "n_eff": 1319});
    with(
        row(json!({"task": "gsm8k", "isl": null, "osl": null, "image": null, "run_url": RUN, "metrics": metrics})),
        changes,
    )
}

/// The answer to a search that found `speculative_num_steps` in the log of row `id`.
pub(crate) fn log_search(id: u32, algorithm: &str) -> Value {
    let before = format!("tp_size=8, speculative_algorithm={algorithm}, ");
    json!({"id": id, "matches": [{"before": before, "match": "speculative_num_steps", "after": "=None, max_running_requests=4"}]})
}

pub(crate) struct Mock {
    pub url: String,
    pub requests: Arc<Mutex<Vec<String>>>,
}

/// Answers each request by its path and query. A success is gzipped, whatever the request asked for.
pub(crate) fn serve(answer: impl Fn(&str) -> (u16, Value) + Send + 'static) -> Mock {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mock = Mock { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
    let requests = mock.requests.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head = Vec::from_iter(
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()),
            );
            let target = head[0].split(' ').nth(1).unwrap();
            requests.lock().unwrap().push(target.to_owned());
            let (status, json) = answer(target.strip_prefix("/api/v1/").unwrap());
            let (mut body, mut encoding) = (json.to_string().into_bytes(), "");
            if status == 200 {
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                gzip.write_all(&body).unwrap();
                (body, encoding) = (gzip.finish().unwrap(), "Content-Encoding: gzip\r\n");
            }
            let head = format!(
                "HTTP/1.1 {status} X\r\n{encoding}Retry-After: 0\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            stream.write_all(&[head.into_bytes(), body].concat()).unwrap();
        }
    });
    mock
}
