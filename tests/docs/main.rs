//! The manual is true: its commands run, its flags exist and its links resolve.
#![cfg(all(feature = "bench", feature = "launch", feature = "registry", feature = "results"))]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod commands;
mod console;
mod conventions;
mod flags;
mod help;
mod links;
mod page;
#[path = "../support/mod.rs"]
mod support;
mod width;

/// Fails with every fault at once, so that one run shows all there is to mend.
#[track_caller]
fn assert_no_faults(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<_> = faults.into_iter().collect();
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn the_library_page_shows_the_example_that_is_compiled() {
    let example = std::fs::read_to_string(support::checkout("examples/gpus_per_key.rs")).unwrap();
    let page = page::Page::read("docs/library.md");
    let shown = page.blocks_of("rust").next().unwrap().text();
    assert!(shown.contains("fn main()") && example.ends_with(&shown));
}
