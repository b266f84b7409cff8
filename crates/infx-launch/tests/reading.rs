//! Planning from files that are not on disk.
#![allow(clippy::unwrap_used)]

use std::path::Path;

use infx_launch::job::Job;
use infx_launch::{Host, PlanError, Profile, Request};
use infx_source::MemoryFiles;

const BASE: &str = "
backend: {sglang_config: {prefill: {tensor-parallel-size: 8}, decode: {tensor-parallel-size: 8}}}
runtime:
  image: example/engine:v1
  ib_devices: ib0
  prefill_port: 9000
  decode_port: 9001
  prefill_bootstrap_port: 9002
  decode_bootstrap_port: 9003
  lb_port: 9004
  mem_fraction_static: 0.8
  page_size: to be set
  max_running_requests: 8
  chunked_prefill_size: -1
bench: {concurrencies: [2], num_prompts_factor: 2, random_range_ratio: 1}
";

fn decode_command(leg: &str) -> Result<String, PlanError> {
    let files = MemoryFiles::new()
        .with("desk.yaml", "schema: 1\nfleet: desk\ndriver: {kind: sglang-pd, scratch: /scratch}")
        .with("recipes/base.yaml", BASE)
        .with("recipes/otter/leg.yaml", leg);
    let variables = "MODEL=m MODEL_PREFIX=otter PRECISION=fp8 ISL=8 OSL=8 RESULT_FILENAME=r MATRIX_CONFIG_NAME=leg \
                     CONFIG_FILE=recipes/otter/leg.yaml SGLANG_USE_CHECKOUT_RUNTIME=0";
    let pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
    let job = Job::from_environment(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())))?;
    let (profile, host) = (Profile::load(&files, "desk.yaml")?, Host::new([("USER", "test")]));
    let plan = Request::new(&job, &profile, &host, Path::new("/nowhere")).reading(&files).plan()?;
    Ok(plan.commands().iter().find(|command| command.purpose() == "decode0").unwrap().argv().join(" "))
}

#[test]
fn an_sglang_recipe_and_its_parents_come_from_the_given_files() {
    let command = decode_command("extends: ../base.yaml\nruntime: {page_size: 32}").unwrap();
    assert!(command.contains("--page-size 32 --mem-fraction-static 0.8"), "{command}");
}

#[test]
fn a_parents_mistake_counts_unless_it_is_replaced() {
    let Err(PlanError::Invalid(findings)) = decode_command("extends: ../base.yaml") else { panic!("it was planned") };
    assert_eq!(findings[0].location.to_string(), "recipes/base.yaml:12:14");
}
