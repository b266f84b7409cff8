//! `image`: the precedence of overrides and pins, and `extends`.

use crate::support::{Ran, Sandbox};

const OWN: &str = "example/engine:v0.9.1-20260301";

fn image(sandbox: &Sandbox, variables: &str, recipe: &str) -> Ran {
    sandbox.run(&format!("env {variables} infx-launch image --format json --recipe {recipe}"))
}

#[test]
fn a_person_outranks_a_pin_which_outranks_the_nightly() {
    let sandbox = Sandbox::copy_of("fixtures/nightly");
    let cases = [
        ("1p1d", "IMAGE_OVERRIDE=", OWN, true),
        ("1p1d", "IMAGE_OVERRIDE=new:2 IMAGE_INPUT_EXPLICIT=0", "new:2", true),
        ("1p1d", "IMAGE_OVERRIDE=new:2 IMAGE_INPUT_EXPLICIT=1 SGLANG_USE_CHECKOUT_RUNTIME=Off", "new:2", false),
        ("1p1d-pinned", "IMAGE_OVERRIDE=new:2 IMAGE_INPUT_EXPLICIT=0 SGLANG_USE_CHECKOUT_RUNTIME=1", OWN, false),
        ("1p1d-pinned", "IMAGE_OVERRIDE=new:2 IMAGE_INPUT_EXPLICIT=1", "new:2", true),
        ("1p1d-pinned", "IMAGE_INPUT_EXPLICIT=1", OWN, false),
    ];
    for (recipe, variables, expected, checkout_runtime) in cases {
        let ran = image(&sandbox, variables, &format!("recipes/{recipe}.yaml")).exits(0);
        let choice = ran.json();
        assert_eq!(
            (&choice["image"], &choice["checkout_runtime"]),
            (&expected.into(), &checkout_runtime.into()),
            "{variables}"
        );
        let reported =
            [choice["reason"].as_str().unwrap(), &ran.stderr].map(|text| text.contains("hang in the KV transfer"));
        assert_eq!(reported, [recipe.ends_with("pinned"); 2], "{ran:?}");
    }
}

#[test]
fn only_the_image_and_its_pin_are_read() {
    let sandbox = Sandbox::empty();
    sandbox
        .write("bare.yaml", "\u{feff}runtime:\r\n  page_size: huge\r\n  pin_reason: 4182\r\nbench: 7\r\n")
        .write("pin.yaml", "runtime: {pin_image: yes}");
    assert_eq!(image(&sandbox, "IMAGE_OVERRIDE=new:2", "bare.yaml").exits(0).json()["image"], "new:2");
    image(&sandbox, "IMAGE_OVERRIDE=", "bare.yaml").exits(1).reports("names no image");
    image(&sandbox, "IMAGE_OVERRIDE=new:2", "pin.yaml").exits(1).reports("no image to pin").reports("pin.yaml:1:22");
    image(&sandbox, "IMAGE_OVERRIDE=", "absent.yaml").exits(2).reports("absent.yaml");
}

#[test]
fn later_parents_win_and_mistakes_point_into_their_own_file() {
    let sandbox = Sandbox::empty();
    sandbox
        .write("base/a.yaml", "runtime: {image: 'a:1', pin_image: true}")
        .write("base/b.yaml", "runtime: {image: 'b:1'}");
    sandbox.write("legs/child.yaml", "extends: [../base/a.yaml, ../base/b.yaml]");
    let child = || image(&sandbox, "IMAGE_OVERRIDE=new:2", "legs/child.yaml");
    assert_eq!(child().exits(0).json()["image"], "b:1");

    sandbox.write("base/a.yaml", "\nruntime: {pin_image: maybe}");
    child().exits(1).reports("base/a.yaml:2:22");
    sandbox.write("base/a.yaml", "extends: ../legs/child.yaml");
    child().exits(1).reports("forms a cycle");
    sandbox.write("base/a.yaml", "extends: gone.yaml");
    child().exits(1).reports("base/gone.yaml").reports("base/a.yaml:1:10");
}

#[test]
fn the_newest_build_is_an_automatic_override() {
    let sandbox = Sandbox::copy_of("fixtures/nightly");
    sandbox.write("tags.txt", "v0.9.1-20260301\nv0.9.2-20260410\nv0.9.2-20260405\nv0.9.3-cpu-20260501\n");
    let latest =
        |variables, recipe| image(&sandbox, variables, &format!("recipes/{recipe}.yaml --tags-file tags.txt --latest"));
    assert_eq!(latest("IMAGE_OVERRIDE=", "1p1d").exits(0).json()["image"], "example/engine:v0.9.2-20260410");
    assert_eq!(latest("IMAGE_OVERRIDE=mine:1", "1p1d").exits(0).json()["image"], "mine:1");
    assert_eq!(
        latest("IMAGE_INPUT_EXPLICIT=1", "1p1d-pinned").exits(0).reports("20260410 is not tested").json()["image"],
        OWN
    );

    sandbox.edit("recipes/1p1d.yaml", OWN, "example/engine:latest");
    assert_eq!(
        latest("IMAGE_OVERRIDE=", "1p1d").exits(0).reports("cannot find the newest").json()["image"],
        "example/engine:latest"
    );
}
