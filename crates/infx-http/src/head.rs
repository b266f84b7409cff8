//! A reply's status and headers, and what they say of paging and rate limits.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

/// A reply without its body.
#[derive(Clone)]
pub struct Head {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) redirects: Vec<Head>,
}

impl Head {
    /// The status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The first value of a header, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers(name).next()
    }

    /// Every value of a header that is text.
    pub fn headers<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }

    /// The redirects that led to this reply, in order.
    pub fn redirects(&self) -> &[Head] {
        &self.redirects
    }

    /// The query of the `Link` to the next page.
    ///
    /// Its host and path are dropped: behind a proxy they are often wrong, and a token must go nowhere else.
    pub fn next_page_query(&self) -> Option<&str> {
        self.headers("link").flat_map(split_list).find_map(|link| {
            let (target, parameters) = link.split_once('>')?;
            let is_next = parameters.split(';').any(|part| matches!(part.trim(), "rel=\"next\"" | "rel=next"));
            is_next.then(|| target.split_once('?').map_or("", |(_, query)| query))
        })
    }

    /// GitHub answers 403 to a client that is over its limit, as well as to one that lacks a permission.
    pub(crate) fn is_rate_limit(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            || (self.status == StatusCode::FORBIDDEN && (self.header("retry-after").is_some() || self.is_used_up()))
    }

    /// The pause that the server asks for.
    pub(crate) fn pause(&self, now: Timestamp) -> Option<Duration> {
        let seconds = |text: &str| text.trim().parse().ok().map(Duration::from_secs);
        let until = |time: Timestamp| now.duration_until(time).try_into().unwrap_or_default();
        let retry_after = self.header("retry-after").and_then(|text| {
            seconds(text).or_else(|| DateTimeParser::new().parse_timestamp(text.trim()).ok().map(until))
        });
        // Each policy is `"name";r=REMAINING;t=SECONDS`.
        let policies = self.headers("ratelimit").flat_map(split_list);
        let used_up = policies.filter(|policy| policy.split(';').any(|part| part.trim() == "r=0"));
        let window =
            used_up.flat_map(|policy| policy.split(';')).filter_map(|part| seconds(part.trim().strip_prefix("t=")?));
        let reset = self.header("x-ratelimit-reset").filter(|_| self.is_used_up());
        retry_after.or(window.max()).or_else(|| Timestamp::from_second(reset?.parse().ok()?).ok().map(until))
    }

    fn is_used_up(&self) -> bool {
        self.header("x-ratelimit-remaining") == Some("0")
    }
}

/// Leaves out the headers, which may hold a cookie or a signed address.
impl fmt::Debug for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Head").field("status", &self.status).finish_non_exhaustive()
    }
}

/// The members of a header's list: it is split at the commas that are outside `"…"` and `<…>`.
pub fn split_list(value: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    value.split(move |c| {
        inside ^= matches!(c, '"' | '<' | '>');
        c == ',' && !inside
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn head(headers: &[(&'static str, &str)]) -> Head {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        Head { status: StatusCode::FORBIDDEN, headers, redirects: Vec::new() }
    }

    #[test]
    fn only_the_next_link_is_followed() {
        let links = head(&[("link", r#"</l?last=a>; rel="prev", <https://inner.invalid/l?last=c,d>; rel="next""#)]);
        assert_eq!(links.next_page_query(), Some("last=c,d"));
        assert_eq!(head(&[("link", "</l?last=a>; rel=prev")]).next_page_query(), None);
    }

    #[test]
    fn a_pause_is_read_from_any_of_three_headers() {
        let now = Timestamp::from_second(1_767_607_200).unwrap();
        let pause = |headers| head(headers).pause(now).map(|pause| pause.as_secs());
        assert_eq!(pause(&[("retry-after", "7"), ("ratelimit", r#""api";r=0;t=55"#)]), Some(7));
        assert_eq!(pause(&[("retry-after", "Mon, 05 Jan 2026 10:00:30 GMT")]), Some(30));
        assert_eq!(pause(&[("retry-after", "Mon, 05 Jan 2026 09:00:00 GMT")]), Some(0));
        assert_eq!(pause(&[("retry-after", "soon")]), None);
        assert_eq!(pause(&[("ratelimit", r#""day";r=9;t=900, "api";r=0;t=55"#)]), Some(55));
        assert_eq!(pause(&[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1767607212")]), Some(12));
        assert_eq!(pause(&[("x-ratelimit-remaining", "1"), ("x-ratelimit-reset", "1767607212")]), None);
    }

    #[test]
    fn a_refusal_is_a_rate_limit_only_if_it_says_so() {
        assert!(head(&[("x-ratelimit-remaining", "0")]).is_rate_limit());
        assert!(!head(&[("x-ratelimit-remaining", "4999")]).is_rate_limit());
    }
}
