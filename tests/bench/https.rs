//! HTTPS, with a certificate made for the test.

use crate::support::Sandbox;
use crate::{Run, Sim};

fn certificate(folder: &Sandbox, name: &str) -> String {
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    folder.run(&format!("{request} -subj /CN={name} -keyout {name}.key -out {name}.pem")).exits(0);
    folder.path(name).display().to_string()
}

#[test]
#[ignore = "needs openssl"]
fn https_works_with_a_trusted_certificate_and_only_then() {
    let folder = Sandbox::empty();
    let (ours, other) = (certificate(&folder, "ours"), certificate(&folder, "other"));
    let sim = Sim::start(&format!("--step-ms 0 --tls-cert {ours}.pem --tls-key {ours}.key"));
    let trusting =
        |name: &str, flags| Run::against(&sim.url, flags).env("SSL_CERT_FILE", format!("{name}.pem")).finish();

    // Requests and replies are both larger than a TLS record and its buffer.
    let large = "--random-input-len 20000 --random-output-len 20000 --max-concurrency 2 --wait-ready 60";
    let result = trusting(&ours, large).exits(0).result();
    assert_eq!((&result["total_output_tokens"], &result["infx"]["connections"]["opened"]), (&80_000.into(), &2.into()));
    assert_eq!(result["infx"]["server"]["engine"], "vllm");
    trusting(&ours, "--connection-per-request --backend openai-chat").exits(0);
    trusting(&other, "").exits(1).reports("invalid peer certificate").reports("SSL_CERT_FILE");

    let plain = Sim::start("");
    let mistaken = Run::against(&plain.url.replace("http:", "https:"), "").env("SSL_CERT_FILE", format!("{ours}.pem"));
    mistaken.finish().exits(1).reports("does the server speak plain http?");
}
