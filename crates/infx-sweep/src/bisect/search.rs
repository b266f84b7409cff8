//! Which candidate to try next. The first is said to be good and the last bad.

use std::fmt;

/// What an image or a commit has shown itself to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quality {
    /// The point met its bounds.
    Good,
    /// It did not.
    Bad,
    /// The job gave no result, so it says nothing.
    Untestable,
}

impl fmt::Display for Quality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Untestable => "not testable",
        })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    Try(usize),
    /// The last good and the first bad image. Any between them are untestable.
    Between(usize, usize),
    /// The first image is bad, or the last is good.
    Contradicted(usize),
}

/// An end is tried only if the search closes on it: otherwise another image has confirmed what it claims.
pub(super) fn next(known: &[Option<Quality>]) -> Step {
    let last = known.len() - 1;
    if let Some((end, _)) =
        [(0, Quality::Bad), (last, Quality::Good)].into_iter().find(|(end, wrong)| known[*end] == Some(*wrong))
    {
        return Step::Contradicted(end);
    }
    let bad = known.iter().position(|quality| *quality == Some(Quality::Bad)).unwrap_or(last);
    let good = known[..bad].iter().rposition(|quality| *quality == Some(Quality::Good)).unwrap_or(0);
    let is_untried = |index: &usize| known[*index].is_none();
    let nearest_middle = (good + 1..bad).filter(is_untried).min_by_key(|index| (2 * index).abs_diff(good + bad));
    nearest_middle.or_else(|| [bad, good].into_iter().find(is_untried)).map_or(Step::Between(good, bad), Step::Try)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The last step, and how many images were tried.
    fn search(truth: &[Quality]) -> (Step, usize) {
        let mut known = vec![None; truth.len()];
        loop {
            match next(&known) {
                Step::Try(index) => assert_eq!(known[index].replace(truth[index]), None),
                end => return (end, known.iter().flatten().count()),
            }
        }
    }

    fn line(length: usize, first_bad: usize) -> Vec<Quality> {
        (0..length).map(|index| if index < first_bad { Quality::Good } else { Quality::Bad }).collect()
    }

    #[test]
    fn sixteen_tags_take_at_most_six_candidates_with_or_without_the_ends() {
        for length in [16, 18] {
            for first_bad in 1..length {
                let (end, tried) = search(&line(length, first_bad));
                assert_eq!(end, Step::Between(first_bad - 1, first_bad));
                assert!(tried <= 6, "{tried} for {first_bad} of {length}");
            }
        }
    }

    #[test]
    fn a_wrong_claim_about_an_end_is_found_out() {
        assert_eq!(search(&line(9, 0)).0, Step::Contradicted(0));
        assert_eq!(search(&line(9, 9)).0, Step::Contradicted(8));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn untestable_images_widen_the_answer_no_more_than_they_must(broken in prop::collection::vec(any::<bool>(), 0..30), at: prop::sample::Index) {
            let first_bad = 1 + at.index(broken.len() + 1);
            let mut truth = line(broken.len() + 2, first_bad);
            broken.iter().enumerate().filter(|(_, broken)| **broken).for_each(|(index, _)| truth[index + 1] = Quality::Untestable);
            let good = truth.iter().rposition(|quality| *quality == Quality::Good).unwrap();
            let bad = truth.iter().position(|quality| *quality == Quality::Bad).unwrap();
            prop_assert_eq!(search(&truth).0, Step::Between(good, bad));
        }
    }
}
