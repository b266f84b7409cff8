use infx_source::{MemoryFiles, Source};

use super::*;

const FAMILY: &str = "\
base:
  model: {container: 'acme/engine:v1'}
  resources: {prefill_workers: 1, decode_workers: 1}
  backend:
    sglang_config:
      decode: {tp-size: 8, ep_size: 2, enable-dp-attention: true}
  benchmark: {isl: 8192, osl: '1024', concurrencies: 4x8}
override_plain:
  backend: {sglang_config: {decode: {enable-dp-attention: null, moe-a2a-backend: deepep}}}
zip_override_wide:
  resources: {prefill_workers: [3], decode_workers: [2, 4]}
  benchmark: {concurrencies: [[16, 32], 64]}
";

fn recipe(text: &str) -> Recipe {
    Recipe::parse(Source::new("recipe.yaml", text)).unwrap()
}

#[test]
fn selectors_pick_as_many_jobs_as_srt_slurm_submits() {
    let family = recipe(FAMILY);
    let jobs = |selector| family.select(selector).unwrap().len();
    assert_eq!(jobs(None), 3);
    assert_eq!(jobs(Some("base")), 1);
    assert_eq!(jobs(Some("*wide*")), 2);
    assert_eq!(jobs(Some("zip_override_wide[1]")), 1);
}

#[test]
fn a_wrong_selector_says_what_there_is() {
    let error = |text, selector| recipe(text).select(Some(selector)).unwrap_err();
    assert_eq!(error(FAMILY, "override_plan").help().unwrap(), "did you mean `override_plain`?");
    assert!(matches!(error(FAMILY, "zip_override_wide[2]"), SelectorError::OutOfRange { count: 2, .. }));
    assert!(matches!(error(FAMILY, "["), SelectorError::Unknown { .. }));
    assert!(matches!(error("name: x", "base"), SelectorError::NoVariants { .. }));
    let ragged = "base: {}\nzip_override_a: {x: [1, 2], y: {z: [1, 2, 3]}}";
    assert!(matches!(error(ragged, "zip_override_a[0]"), SelectorError::Ragged { one: 2, other: 3, .. }));
}

#[test]
fn zipped_lists_are_sliced_and_a_single_value_serves_all() {
    let family = recipe(FAMILY);
    let facts = |variant: &Variant<'_>| {
        let workers = |role| variant.workers(role).unwrap().value;
        (workers(Role::Prefill), workers(Role::Decode), variant.concurrencies().unwrap().value)
    };
    let found: Vec<_> = family.select(None).unwrap().iter().map(facts).collect();
    assert_eq!(found, [(1, 1, vec![4, 8]), (3, 2, vec![16, 32]), (3, 4, vec![64])]);
}

#[test]
#[allow(deprecated, reason = "programs written against a release still call it")]
fn an_override_merges_deeply_and_null_deletes() {
    let family = recipe(FAMILY);
    let decode = |selector| family.select(Some(selector)).unwrap()[0].parallelism(Role::Decode).unwrap();
    let (base, plain) = (decode("base"), decode("override_plain"));
    assert_eq!((base.tp.value, base.ep.value, base.dp_attn.value), (8, 2, true));
    assert_eq!((plain.tp.value, plain.ep.value, plain.dp_attn.value), (8, 8, false));
    assert_eq!((plain.tp.location.line(), plain.ep.location.line()), (6, 9));
}

#[test]
fn variants_are_equal_when_their_merged_values_are() {
    let family = recipe("base: {a: {b: 1, c: 2}}\nzip_override_x: {a: {c: [3, 4]}}");
    let flat = recipe("a: {c: 3, b: 1}");
    let (zipped, flat) = (family.select(None).unwrap(), flat.select(None).unwrap()[0]);
    assert_eq!(zipped[0], flat);
    assert_ne!(zipped[1], flat);
}

#[test]
#[allow(deprecated, reason = "programs written against a release still call it")]
fn vllm_spreads_experts_over_every_data_parallel_rank() {
    let text = "engine: vllm\nroles: {agg: {workers: 2, args: \
                {tensor-parallel-size: 2, data-parallel-size: 4, enable-expert-parallel: true}}}";
    let recipe = recipe(text);
    let variant = recipe.select(None).unwrap()[0];
    let found = variant.parallelism(Role::Aggregated).unwrap();
    assert_eq!((found.tp.value, found.replicas, found.ep.value, found.dp_attn.value), (2, 4, 8, true));
    assert_eq!(variant.workers(Role::Aggregated).unwrap().value, 2);
    assert_eq!(variant.parallelism(Role::Decode), None);
}

#[test]
fn a_file_is_missing_only_if_its_folder_is_here() {
    let paths = crate::settings::Paths::default();
    let folder = &paths.recipes;
    let files = MemoryFiles::new().with(&format!("{folder}/otter/a.yaml"), "");
    let locate = |setting: &str| RecipeRef::from_setting(setting).unwrap().locate(&files, &paths);
    let here = Whereabouts::Here(format!("{folder}/otter/a.yaml"));
    assert_eq!(locate("CONFIG_FILE=recipes/otter/a.yaml:base"), here);
    assert_eq!(locate(&format!("EVAL_CONFIG_FILE={folder}/otter/a.yaml")), here);
    assert!(matches!(locate("CONFIG_FILE=recipes/otter/b.yaml"), Whereabouts::Missing(_)));
    assert_eq!(locate("CONFIG_FILE=recipes/heron/a.yaml"), Whereabouts::Elsewhere);
    assert_eq!(locate("CONFIG_FILE=recipes/../../../a.yaml"), Whereabouts::Elsewhere);
    assert_eq!(RecipeRef::from_setting("PREFILL_NODES=1"), None);
}

#[test]
fn the_largest_whole_numbers_keep_every_digit() {
    let bound = &recipe("limit: 18446744073709551615").merged_variants(None)[0];
    assert_eq!(infx_source::yaml::to_string(bound).unwrap(), "limit: 18446744073709551615\n");
}
