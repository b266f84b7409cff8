//! Tables fit 100 columns, even with names as long as InferenceX's.

use crate::assert_no_faults;
use crate::support::Sandbox;

const KEY: &str = "otter-fp8-x900-vllm-with-a-name-as-long-as-the-longest-real-ones";
const TAG: &str = "nightly-dev-x86_64-cu130-20260815-a5ba081f";

#[test]
fn every_table_fits_a_terminal() {
    let demo = Sandbox::copy_of("fixtures/demo");
    let master = demo.read("configs/heron-master.yaml").replace("otter-fp8-x900-vllm:", &format!("{KEY}:"));
    let master = master.replace("model: example/", "model: example/A-Long-Name-");
    demo.write("configs/heron-master.yaml", master.replace("vllm:v1.2.0", &format!("vllm:{TAG}")));
    demo.write("tags.txt", format!("registry.example/engines/vllm:{}\n", TAG.replace("0815", "0916")));
    let demo = demo.with_git();
    demo.run(&format!("infx-config bump {KEY} --to registry.example/engines/vllm:{}", TAG.replace("0815", "0820")))
        .exits(0);
    demo.write("matrix.json", demo.run(&format!("infx-matrix test-config --config-keys {KEY}")).exits(0).stdout);

    let commands = [
        "infx-config outdated --tags-file tags.txt".to_owned(),
        "infx-matrix full-sweep --format table".to_owned(),
        "infx-matrix diff --base main".to_owned(),
        "infx-changelog plan --format table".to_owned(),
        "infx-check explain".to_owned(),
        "infx-check impact benchmarks configs".to_owned(),
        format!("infx-check explain-job {KEY}"),
        "infx-launch sweep matrix.json --dry-run".to_owned(),
    ];
    let too_wide = |command: &String| {
        let printed = demo.run(command).exits(0).stdout;
        assert!(printed.lines().count() > 3, "{command}: {printed}");
        // A command to paste stays on one line.
        let line = printed.lines().find(|line| line.chars().count() > 100 && !line.starts_with("infx-config bump"))?;
        Some(format!("`{command}` prints {line}"))
    };
    assert_no_faults(commands.iter().filter_map(too_wide));
}
