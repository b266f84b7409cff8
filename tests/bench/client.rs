//! A client that is held up says so, and still tells when tokens came.

use std::io::Write;
use std::net::TcpStream;
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, waitpid};

use crate::scripted::{Scripted, call, good_response};
use crate::{Finished, Run, Sim, number, signal};

/// A run that stays frozen for two seconds after its one reply was written, and how soon that was.
fn frozen_run() -> (Finished, Duration) {
    let barrier = Arc::new(Barrier::new(2));
    let server_side = Arc::clone(&barrier);
    let server = Scripted::posts(move |_, stream| {
        server_side.wait();
        server_side.wait();
        let written = stream.write_all(good_response().as_bytes());
        server_side.wait();
        written
    });
    let (launched, mut written_after) = (Instant::now(), Duration::ZERO);
    let run = Run::against(&server.url, "--num-prompts 1").meanwhile(|client| {
        barrier.wait();
        signal(client, Signal::STOP);
        waitpid(Some(Pid::from_child(client)), WaitOptions::UNTRACED).unwrap();
        barrier.wait();
        barrier.wait();
        written_after = launched.elapsed();
        std::thread::sleep(Duration::from_secs(2));
        signal(client, Signal::CONT);
    });
    (run.exits(0), written_after)
}

#[test]
fn a_frozen_client_says_so_and_keeps_the_delay_out_of_the_latency() {
    // Linux stamps packets only from a moment after the first socket asks, so one asks well before.
    let sim = Sim::start("");
    let _stamped = TcpStream::connect(sim.url.strip_prefix("http://").unwrap()).unwrap();
    // Connections are accepted in order, so this answer shows that the first has been.
    call(&sim.url, "GET /health", "");
    let (run, written_after) = frozen_run();
    assert!(run.warns("client-bound"));
    let result = run.reports("warning: THE CLIENT WAS THE BOTTLENECK").result();
    let client = &result["infx"]["client"];
    assert!(client["bottleneck"] == true && number(&client["stalled_seconds"]) > 1.9, "{client}");
    if cfg!(target_os = "linux") {
        assert!(client["timestamps"] == "kernel" && number(&client["read_lag_ms"]["max"]) > 1900.0, "{client}");
        assert!(number(&result["mean_ttft_ms"]) <= written_after.as_secs_f64() * 1e3);
    }
}
