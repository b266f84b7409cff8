//! A file as people save it means what the clean one does.

use crate::support::Sandbox;

const FILES: [&str; 5] = [
    "configs/heron-master.yaml",
    "configs/badger-master.yaml",
    "configs/runners.yaml",
    "configs/ci-priority.yaml",
    "infx.yaml",
];

type Resave = fn(&str) -> String;

const FORMS: [(&str, Resave); 10] = [
    ("CRLF", |text| text.replace('\n', "\r\n")),
    ("CR", |text| text.replace('\n', "\r")),
    ("BOM", |text| format!("\u{feff}{text}")),
    ("no final newline", |text| text.trim_end().to_owned()),
    ("trailing spaces", |text| text.replace('\n', "  \n")),
    ("document markers", |text| format!("%YAML 1.1\n---\n{text}...\n")),
    ("a closing ---", |text| format!("{text}---\n")),
    ("comments", |text| text.replace('\n', " # 注释，“好”\n")),
    ("yes and no", |text| text.replace(": true", ": yes").replace(": false", ": Off")),
    ("digit groups", |text| text.replace("8192", "8_192").replace("1_500_000", "1500000")),
];

fn prioritized_matrix(demo: &Sandbox) -> serde_json::Value {
    demo.write("matrix.json", demo.run("infx-matrix full-sweep").exits(0).stdout);
    demo.run("infx-matrix prioritize --input matrix.json").exits(0).json()
}

#[test]
fn ordinary_forms_give_the_same_matrix() {
    let clean = prioritized_matrix(&Sandbox::copy_of("fixtures/demo"));
    for (name, resave) in FORMS {
        let demo = Sandbox::copy_of("fixtures/demo");
        for file in FILES {
            demo.write(file, resave(&demo.read(file)));
        }
        assert_eq!(prioritized_matrix(&demo), clean, "{name}");
    }
}

#[test]
fn positions_skip_the_bom_and_count_characters() {
    let sandbox = Sandbox::empty();
    sandbox.write("runners.yaml", "\u{feff}labels: {机器: []}\r\nhardware: 1\r\n");
    sandbox.run("infx-config validate runners.yaml").exits(1).reports("runners.yaml:1:10").reports("runners.yaml:2:11");
}
