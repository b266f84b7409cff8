//! Any script can be read and followed, and its comments change nothing. It goes through the check, as a job's script.

use infx_check::{Options, check, explain_job};
use infx_source::MemoryFiles;

const SCRIPT: &str = "benchmarks/single_node/fixed_seq_len/vole_fp8_x900.sh";

const MASTER: &str = "
vole-fp8-x900-vllm:
  {image: vllm/engine:v1.2.0, model: example/Vole-70B, model-prefix: vole, precision: fp8,
   framework: vllm, runner: x900, multinode: false,
   scenarios: {fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 8, conc-list: [4]}]}]}}
";

pub(super) fn holds(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let files = MemoryFiles::new()
        .with("configs/lab-master.yaml", MASTER)
        .with("configs/runners.yaml", "labels: {x900: [x900-heron_0]}")
        .with("runners/launch_x900-heron.sh", "")
        .with(SCRIPT, &*text);
    let report = check(&files, None, &Options::default()).expect("a script's mistakes are findings");
    super::yaml::can_be_shown(&report.findings);

    let values = |files: &MemoryFiles| {
        let jobs = explain_job(files, "vole-fp8-x900-vllm", None).expect("the entry is valid");
        Vec::from_iter(jobs.into_iter().flat_map(|job| job.values).map(|it| (it.name, it.value)))
    };
    if report.findings.is_empty() && !text.starts_with('\u{feff}') {
        let commented = files.clone().with(SCRIPT, format!("# vllm serve -tp 3\n{text}"));
        assert_eq!(values(&files), values(&commented));
    }
}
