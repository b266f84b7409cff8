//! The `WWW-Authenticate` header.

use infx_http::split_list;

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
    /// The challenge to answer among the header's values. A token is preferred.
    pub(crate) fn of<'a>(values: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut challenges = values.into_iter().filter_map(Self::parse).peekable();
        let any = challenges.peek().is_some();
        challenges.find(|challenge| *challenge != Self::Basic).or(any.then_some(Self::Basic))
    }

    fn parse(header: &str) -> Option<Self> {
        let (scheme, parameters) = header.trim().split_once(' ').unwrap_or((header, ""));
        let parameter = |wanted: &str| {
            let mut pairs = split_list(parameters).filter_map(|pair| pair.split_once('='));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn challenges_keep_commas_inside_quotes_and_may_omit_parts() {
        let challenge = |text| Challenge::of([text]);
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
}
