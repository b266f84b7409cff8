//! How a bisection ended.

use std::fmt;

use infx_config::image::Reference;
use infx_source::suggest::quoted_list;

use super::Quality;

/// What one run is of: an image, and a commit of the repository unless it runs the work tree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pair {
    /// The commit's full id.
    pub commit: Option<String>,
    /// The image.
    pub image: Reference,
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.commit.iter().try_for_each(|id| write!(f, "commit {} on ", id.get(..9).unwrap_or(id)))?;
        self.image.fmt(f)
    }
}

/// What crossing a good and a bad pair has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blame {
    /// The change of commit.
    Commit,
    /// The change of image.
    Image,
    /// Each of the two changes does harm alone.
    Each,
    /// Neither does harm without the other.
    Together,
    /// Neither crossed pair could be tested.
    Unknown,
}

impl fmt::Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Commit => "the commit",
            Self::Image => "the image",
            Self::Each => "the commit and the image, each alone",
            Self::Together => "the commit and the image, only together",
            Self::Unknown => "unknown",
        })
    }
}

/// How a bisection ended. It displays as a few lines for people.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conclusion {
    /// The fault came in after one image, and no later than another.
    #[non_exhaustive]
    Found {
        /// The last image known to be good.
        last_good: Box<Reference>,
        /// The first image known to be bad.
        first_bad: Box<Reference>,
        /// The images between them, which could not be tested. Any of them may be the first bad one.
        untestable: Vec<Reference>,
    },
    /// The image given as good is bad, the one given as bad is good, or one that the answer rests on does not run.
    Contradicted(Box<Reference>, Quality),
    /// It was cancelled.
    Interrupted,
    /// As [`Found`](Self::Found), for commits. Each is a full id.
    #[non_exhaustive]
    FoundCommit {
        /// The last commit known to be good.
        last_good: String,
        /// The first commit known to be bad.
        first_bad: String,
        /// The first line of its message.
        subject: String,
        /// The commits between them, which could not be tested.
        untestable: Vec<String>,
    },
    /// As [`Contradicted`](Self::Contradicted), where commits were given.
    ContradictedPair(Box<Pair>, Quality),
    /// Both the commit and the image changed, so they were crossed first.
    #[non_exhaustive]
    Crossed {
        /// Which of the two is to blame.
        blame: Blame,
        /// The crossed pairs that could not be tested.
        untestable: Vec<Pair>,
        /// The search of each one that is to blame.
        searches: Vec<Conclusion>,
    },
}

impl Conclusion {
    /// Whether every search named a first bad image or commit.
    pub fn is_answer(&self) -> bool {
        match self {
            Self::Found { .. } | Self::FoundCommit { .. } => true,
            Self::Crossed { searches, .. } => !searches.is_empty() && searches.iter().all(Self::is_answer),
            Self::Contradicted(..) | Self::ContradictedPair(..) | Self::Interrupted => false,
        }
    }
}

impl fmt::Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Found { last_good, first_bad, untestable } => {
                writeln!(f, "last good image: {last_good}\nfirst bad image: {first_bad}")?;
                write_untestable(f, untestable)
            }
            Self::FoundCommit { last_good, first_bad, subject, untestable } => {
                writeln!(f, "last good commit: {last_good}\nfirst bad commit: {first_bad} {subject}")?;
                write_untestable(f, untestable)
            }
            Self::Contradicted(image, quality) => writeln!(f, "no answer: {image} is {quality}"),
            Self::ContradictedPair(pair, quality) => writeln!(f, "no answer: {pair} is {quality}"),
            Self::Interrupted => writeln!(f, "no answer: it was interrupted"),
            Self::Crossed { blame, untestable, searches } => {
                untestable.iter().try_for_each(|pair| writeln!(f, "not testable: {pair}"))?;
                writeln!(f, "to blame: {blame}")?;
                searches.iter().try_for_each(|search| search.fmt(f))
            }
        }
    }
}

fn write_untestable(f: &mut fmt::Formatter<'_>, between: &[impl fmt::Display]) -> fmt::Result {
    match between {
        [] => Ok(()),
        _ => writeln!(f, "not testable, so perhaps bad already: {}", quoted_list(between)),
    }
}
