//! Image references keep their meaning in every spelling, and tags are in a true partial order. A line is one of either.

use std::cmp::Ordering;

use infx_config::image::{Reference, Tag, TagFile, TagList};
use infx_source::Source;

pub(super) fn holds(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Err(findings) = TagFile::parse(&Source::new("tags.txt", &*text)) {
        super::yaml::can_be_shown(&findings);
    }
    text.lines().filter_map(|line| line.parse().ok()).for_each(|image| spellings_agree(&image));
    let tags = TagList::from_names(text.lines().take(8));
    for (a, b) in tags.iter().flat_map(|a| tags.iter().map(move |b| (a, b))) {
        assert_eq!(a.partial_cmp(b), b.partial_cmp(a).map(Ordering::reverse), "{a} and {b}");
        assert_eq!(a.partial_cmp(b) == Some(Ordering::Equal), a == b, "{a} and {b}");
        if a < b {
            tags.iter().filter(|c| b < *c).for_each(|c| assert!(a < c, "{a} < {b} < {c}"));
            steps_go_up(&tags, a, b);
        }
    }
    for (tag, newest) in tags.iter().filter_map(|tag| Some((tag, tags.newest(tag).ok()?))) {
        assert!(tag <= newest, "{tag} moved to {newest}");
    }
}

fn spellings_agree(image: &Reference) {
    for spelling in [image.to_string(), image.docker(), image.enroot(), image.canonical()] {
        assert!(!spelling.starts_with('-') && spelling.bytes().all(|byte| byte.is_ascii_graphic()), "{spelling:?}");
        let again: Reference = spelling.parse().unwrap_or_else(|error| panic!("from {image}: {error}"));
        assert!(again.agrees_with(image), "{image} became {again}");
    }
}

/// A bisection relies on this.
fn steps_go_up(tags: &TagList, from: &Tag, to: &Tag) {
    let Ok(between) = tags.between(from, to) else { return };
    let steps = [&[from][..], &between, &[to]].concat();
    assert!(steps.windows(2).all(|pair| pair[0] < pair[1]), "{:?}", Vec::from_iter(steps.iter().map(|it| it.as_str())));
}
