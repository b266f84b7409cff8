//! Searching one line of images or commits, and choosing the line when both have changed.

use super::search::{self, Step};
use super::trials::{Position, Stop, Trials};
use super::{Blame, Conclusion, Quality, commits};

/// What a search varies, and the position of what it holds fixed.
#[derive(Clone, Copy)]
enum Line {
    Commits { image: usize },
    Images { commit: usize },
}

impl Trials<'_> {
    pub(super) fn conclude(&mut self) -> Result<Conclusion, Stop> {
        match (self.bisection.commits.len(), self.bisection.images.len()) {
            (2.., 2..) => self.cross(),
            (2.., _) => self.search(Line::Commits { image: 0 }),
            _ => self.search(Line::Images { commit: 0 }),
        }
    }

    /// Tries the bad commit on the good image, and the good commit on the bad image.
    ///
    /// Each of the two differs in one thing from the good pair, and in the other from the bad pair. So whether it is
    /// good or bad, it is one end of a line to search.
    fn cross(&mut self) -> Result<Conclusion, Stop> {
        use Quality::{Bad, Good, Untestable};
        let (commit, image) = (self.bisection.commits.len() - 1, self.bisection.images.len() - 1);
        let crossed = [Position { commit, image: 0 }, Position { commit: 0, image }];
        let qualities = [self.confirmed(crossed[0])?, self.confirmed(crossed[1])?];
        let (blame, lines) = match qualities {
            [Bad, Bad] => (Blame::Each, vec![Line::Commits { image: 0 }, Line::Images { commit: 0 }]),
            [Bad, _] => (Blame::Commit, vec![Line::Commits { image: 0 }]),
            [_, Bad] => (Blame::Image, vec![Line::Images { commit: 0 }]),
            [Good, Good] => (Blame::Together, vec![Line::Commits { image }, Line::Images { commit }]),
            [Good, _] => (Blame::Image, vec![Line::Images { commit }]),
            [_, Good] => (Blame::Commit, vec![Line::Commits { image }]),
            _ => (Blame::Unknown, Vec::new()),
        };
        // Unless a crossed pair has shown that it can be good, or bad, the blame rests on what the user claims.
        for (end, claim) in [(Position { commit: 0, image: 0 }, Good), (Position { commit, image }, Bad)] {
            if blame != Blame::Unknown && !qualities.contains(&claim) {
                match self.confirmed(end)? {
                    quality if quality == claim => {}
                    quality => return Ok(self.contradicted(end, quality)),
                }
            }
        }
        let untestable = crossed.into_iter().filter(|pair| self.quality(*pair) == Some(Untestable));
        let untestable = untestable.map(|pair| self.bisection.pair(pair)).collect();
        let searches = lines.into_iter().map(|line| self.search(line)).collect::<Result<_, _>>()?;
        Ok(Conclusion::Crossed { blame, untestable, searches })
    }

    fn confirmed(&mut self, position: Position) -> Result<Quality, Stop> {
        let quality = self.try_pair(position)?;
        if self.needs_confirming(position) { self.try_pair(position) } else { Ok(quality) }
    }

    fn search(&mut self, line: Line) -> Result<Conclusion, Stop> {
        let positions: Vec<_> = match line {
            Line::Commits { image } => {
                (0..self.bisection.commits.len()).map(|commit| Position { commit, image }).collect()
            }
            Line::Images { commit } => {
                (0..self.bisection.images.len()).map(|image| Position { commit, image }).collect()
            }
        };
        loop {
            let known = Vec::from_iter(positions.iter().map(|position| self.quality(*position)));
            match search::next(&known) {
                Step::Try(index) => self.try_pair(positions[index])?,
                Step::Between(_, bad) if self.needs_confirming(positions[bad]) => self.try_pair(positions[bad])?,
                Step::Contradicted(end) => {
                    return Ok(self.contradicted(positions[end], if end == 0 { Quality::Bad } else { Quality::Good }));
                }
                Step::Between(good, bad) => {
                    return Ok(match [good, bad].into_iter().find(|end| known[*end] == Some(Quality::Untestable)) {
                        Some(end) => self.contradicted(positions[end], Quality::Untestable),
                        None => self.found(line, good, bad),
                    });
                }
            };
        }
    }

    fn contradicted(&self, position: Position, quality: Quality) -> Conclusion {
        match self.bisection.pair(position) {
            pair if pair.commit.is_some() => Conclusion::ContradictedPair(Box::new(pair), quality),
            pair => Conclusion::Contradicted(Box::new(pair.image), quality),
        }
    }

    fn found(&self, line: Line, good: usize, bad: usize) -> Conclusion {
        let (images, commits) = (&self.bisection.images, &self.bisection.commits);
        match line {
            Line::Images { .. } => Conclusion::Found {
                last_good: Box::new(images[good].clone()),
                first_bad: Box::new(images[bad].clone()),
                untestable: images[good + 1..bad].to_vec(),
            },
            Line::Commits { .. } => Conclusion::FoundCommit {
                last_good: commits[good].clone(),
                first_bad: commits[bad].clone(),
                subject: commits::subject(&self.bisection.launcher.workspace, &commits[bad]),
                untestable: commits[good + 1..bad].to_vec(),
            },
        }
    }
}
