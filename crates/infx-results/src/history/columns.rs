//! The columns of a history, by the names that people give them.

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Version,
    Time,
    Run,
    Point,
    Metric,
    Value,
    Hardware,
    Machines,
    Commit,
    CommitTime,
    Image,
    Min,
    Max,
    Bound,
    BoundHardware,
}

/// Of two columns for one field, the one named earlier here is read.
const NAMES: [(Field, &str); 15] = [
    (Field::Version, "version"),
    (Field::Time, "time timestamp datetime date started started_at start_time created_at finished_at run_date"),
    (Field::Run, "run run_id job_id id"),
    (Field::Point, "point test test_name benchmark config config_key key name"),
    (Field::Metric, "metric metric_name"),
    (Field::Value, "value"),
    (Field::Hardware, "hardware hw gpu gpu_type"),
    (
        Field::Machines,
        "machines machine machine_name machine_id nodes node node_name nodelist hosts host hostname runner_name runner worker",
    ),
    (Field::Commit, "commit commit_sha commit_id commit_hash git_commit git_sha head_sha sha revision rev"),
    (Field::CommitTime, "commit_time commit_date committed_at"),
    (Field::Image, "image image_name image_tag docker_image container_image"),
    (Field::Min, "min lower_bound"),
    (Field::Max, "max upper_bound"),
    (Field::Bound, "bound threshold limit"),
    (Field::BoundHardware, "bound_hardware tuned_on"),
];

/// Rows that differ in one of these are of different points, so each is added to the point's name.
const LABELS: &str = "model model_prefix infmax_model_prefix scenario workload framework precision spec_decoding";
/// Likewise, but a bare number says nothing, so the column's name goes with it.
const SIZES: &str = "isl osl input_len output_len tp pp dcp_size pcp_size ep dp_attention batch_size conc concurrency";

/// These fields may also be named by a heading's last word, as in `CI runner` or `SGLang commit`.
const NAMED_BY_NOUN: [Field; 3] = [Field::Machines, Field::Commit, Field::Image];
/// Words that follow such a noun.
const TRAILERS: [&str; 4] = ["name", "id", "tag", "hash"];
/// With one of these, a heading such as `num nodes` or `tok/s per node` is of a quantity.
const QUANTITIES: [&str; 6] = ["per", "num", "number", "n", "total", "multi"];

/// Where each field is in one header.
pub(super) struct Columns {
    places: [Option<usize>; NAMES.len()],
    /// The columns that extend the point's name, each with the word that goes before its cell.
    pub qualifiers: Vec<(&'static str, usize)>,
}

impl Columns {
    pub(super) fn find(header: &[String], value_column: Option<&str>) -> Self {
        let nouns: Vec<String> = header.iter().map(|name| noun(name).unwrap_or_default()).collect();
        let header: Vec<String> = header.iter().map(|name| fold(name)).collect();
        let place = |name: &str| {
            let name = fold(name);
            header.iter().position(|column| *column == name)
        };
        let by_noun = |name: &str| nouns.iter().position(|noun| noun == name);
        let mut places = NAMES.map(|(field, names)| {
            let by_name = names.split(' ').find_map(place);
            by_name.or_else(|| names.split(' ').filter(|_| NAMED_BY_NOUN.contains(&field)).find_map(by_noun))
        });
        let value = &mut places[Field::Value as usize];
        *value = value.or_else(|| place(value_column?));
        let labels = LABELS.split(' ').filter_map(|name| Some(("", place(name)?)));
        let sizes = SIZES.split(' ').filter_map(|name| Some((name, place(name)?)));
        Self { places, qualifiers: labels.chain(sizes).collect() }
    }

    pub(super) fn of(&self, field: Field) -> Option<usize> {
        self.places[field as usize]
    }

    pub(super) fn is_read(&self, column: usize) -> bool {
        self.places.contains(&Some(column)) || self.qualifiers.iter().any(|&(_, place)| place == column)
    }

    pub(super) fn count(&self) -> usize {
        self.places.iter().flatten().count() + self.qualifiers.len()
    }
}

/// `Git SHA`, `gitSha` and `git_sha` are one name.
pub(super) fn fold(name: &str) -> String {
    name.to_lowercase().replace([' ', '-', '_'], "")
}

/// The word that says what a heading such as `Runner machine` or `Node name (Slurm)` is of.
fn noun(heading: &str) -> Option<String> {
    let heading = heading.split('(').next()?.to_lowercase();
    let words = || heading.split([' ', '_', '-', '.']).filter(|word| !word.is_empty());
    let noun = words().rfind(|word| !TRAILERS.contains(word))?;
    (!words().any(|word| QUANTITIES.contains(&word))).then(|| noun.to_owned())
}
