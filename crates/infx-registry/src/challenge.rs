//! The three response headers that steer a client: `WWW-Authenticate`, `Link` and `Retry-After`.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, HeaderName, LINK, RETRY_AFTER, WWW_AUTHENTICATE};

/// How a registry asks to be authenticated to.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Challenge {
    /// With a token from `realm`. Some registries name no service, and some an empty scope.
    Bearer {
        realm: String,
        service: Option<String>,
        scope: Option<String>,
    },
    Basic,
}

impl Challenge {
    pub(crate) fn of(headers: &HeaderMap) -> Option<Self> {
        let mut challenges = values(headers, WWW_AUTHENTICATE).filter_map(Self::parse).peekable();
        let any = challenges.peek().is_some();
        challenges.find(|challenge| *challenge != Self::Basic).or(any.then_some(Self::Basic))
    }

    fn parse(header: &str) -> Option<Self> {
        let (scheme, parameters) = header.trim().split_once(' ').unwrap_or((header, ""));
        let parameter = |wanted: &str| {
            let mut pairs = split_unquoted(parameters).filter_map(|pair| pair.split_once('='));
            let (_, value) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?;
            Some(value.trim().trim_matches('"').to_owned()).filter(|value| !value.is_empty())
        };
        match scheme.to_ascii_lowercase().as_str() {
            "bearer" => Some(Self::Bearer {
                realm: parameter("realm")?,
                service: parameter("service"),
                scope: parameter("scope"),
            }),
            "basic" => Some(Self::Basic),
            _ => None,
        }
    }
}

/// The query of the link to the next page. Its host and path are dropped: behind a proxy they are often wrong, and
/// our token must go nowhere else.
pub(crate) fn next_page_query(headers: &HeaderMap) -> Option<&str> {
    values(headers, LINK).flat_map(split_unquoted).find_map(|link| {
        let (target, parameters) = link.split_once('>')?;
        let is_next = parameters.split(';').any(|parameter| matches!(parameter.trim(), "rel=\"next\"" | "rel=next"));
        is_next.then(|| target.split_once('?').map_or("", |(_, query)| query))
    })
}

/// The pause that the server asks for, in seconds or as a date.
pub(crate) fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = values(headers, RETRY_AFTER).next()?.trim();
    text.parse().ok().map(Duration::from_secs).or_else(|| {
        let until = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(now.duration_until(until).try_into().unwrap_or_default())
    })
}

fn values(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
}

/// Splits at the commas that are outside `"…"` and `<…>`.
fn split_unquoted(text: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    text.split(move |c| {
        inside ^= matches!(c, '"' | '<' | '>');
        c == ',' && !inside
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(name: HeaderName, value: &str) -> HeaderMap {
        HeaderMap::from_iter([(name, value.parse().unwrap())])
    }

    #[test]
    fn challenges_keep_commas_inside_quotes_and_may_omit_parts() {
        let challenge = |text| Challenge::of(&header(WWW_AUTHENTICATE, text));
        let bearer = |service: Option<&str>, scope: Option<&str>| {
            Some(Challenge::Bearer {
                realm: "/t?a=b".into(),
                service: service.map(Into::into),
                scope: scope.map(Into::into),
            })
        };
        assert_eq!(
            challenge(r#"Bearer scope="r:pull,push", realm="/t?a=b",service=s"#),
            bearer(Some("s"), Some("r:pull,push"))
        );
        assert_eq!(challenge(r#"bearer realm="/t?a=b",scope="""#), bearer(None, None));
        assert_eq!(challenge(r#"Basic realm="x""#), Some(Challenge::Basic));
        assert_eq!(challenge("Negotiate"), None);
    }

    #[test]
    fn only_the_next_link_is_followed() {
        let links = header(LINK, r#"</l?last=a>; rel="prev", <https://inner.invalid/l?last=c,d>; rel="next""#);
        assert_eq!(next_page_query(&links), Some("last=c,d"));
        assert_eq!(next_page_query(&header(LINK, "</l?last=a>; rel=prev")), None);
    }

    #[test]
    fn a_pause_is_seconds_or_a_date() {
        let now = "2026-01-05T10:00:00Z".parse().unwrap();
        let pause = |text| retry_after(&header(RETRY_AFTER, text), now).map(|pause| pause.as_secs());
        assert_eq!(pause("7"), Some(7));
        assert_eq!(pause("Mon, 05 Jan 2026 10:00:30 GMT"), Some(30));
        assert_eq!(pause("Mon, 05 Jan 2026 09:00:00 GMT"), Some(0));
        assert_eq!(pause("soon"), None);
    }
}
