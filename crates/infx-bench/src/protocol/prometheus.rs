//! Prometheus's text format, as servers give it at `/metrics`.

/// One line of a scrape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample<'a> {
    /// The metric's name.
    pub name: &'a str,
    labels: &'a str,
    series: &'a str,
    /// The value, which may be infinite or not a number.
    pub value: f64,
}

impl<'a> Sample<'a> {
    /// The value of a label, with its escapes as they were written.
    pub fn label(&self, name: &str) -> Option<&'a str> {
        let mut rest = self.labels;
        std::iter::from_fn(|| next_label(&mut rest)).find(|label| label.0 == name).map(|label| label.1)
    }

    /// The name and the labels, as they were written.
    pub(crate) fn series(&self) -> &'a str {
        self.series
    }

    /// Every label. Their escapes are a subset of JSON's.
    pub(crate) fn unescaped_labels(&self) -> impl Iterator<Item = (String, String)> {
        let mut rest = self.labels;
        let unescape = |value: &str| serde_json::from_str(&format!("\"{value}\"")).unwrap_or_else(|_| value.to_owned());
        std::iter::from_fn(move || next_label(&mut rest)).map(move |(name, value)| (name.to_owned(), unescape(value)))
    }
}

/// The samples of a scrape. Comments and malformed lines are skipped.
pub fn samples(text: &str) -> impl Iterator<Item = Sample<'_>> {
    text.trim_start_matches('\u{feff}').lines().filter_map(sample)
}

fn sample(line: &str) -> Option<Sample<'_>> {
    let line = line.trim_start();
    let (name, rest) = line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != ':')?);
    let (labels, rest) = match rest.trim_start().strip_prefix('{') {
        Some(labels) => {
            let mut rest = labels;
            while next_label(&mut rest).is_some() {}
            (&labels[..labels.len() - rest.len()], rest.trim_start_matches([',', ' ']).strip_prefix('}')?)
        }
        None => ("", rest.strip_prefix([' ', '\t'])?),
    };
    let value = rest.split_whitespace().next()?.parse().ok()?;
    (!name.is_empty()).then_some(Sample { name, labels, series: &line[..line.len() - rest.len()], value })
}

/// Takes `name="value"` from the front of `text`.
fn next_label<'a>(text: &mut &'a str) -> Option<(&'a str, &'a str)> {
    let (name, rest) = text.trim_start_matches([',', ' ']).split_once('=').filter(|(name, _)| !name.contains('}'))?;
    let quoted = rest.trim_start().strip_prefix('"')?;
    let mut escaped = false;
    let end = quoted.bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    })?;
    *text = &quoted[end + 1..];
    Some((name.trim_end(), &quoted[..end]))
}
