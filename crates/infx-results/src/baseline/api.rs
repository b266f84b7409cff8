//! Asks the dashboard's API. It needs no login and has no paging.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use infx_http::{Client, Method, Request, Settings, StatusCode, Url};
use infx_matrix::Row;
use infx_source::suggest::excerpt;
use jiff::civil::Date;

use super::replies::{Refusal, Replies};
use super::{Baseline, planned};
use crate::dashboard::MODEL_NAMES;

/// The most bytes of a reply, before and after it is unpacked.
const LARGEST_REPLY: u64 = 256 << 20;
/// What to look for in a log until something is found: how SGLang and vLLM print their speculation settings.
const SEARCHES: [&str; 3] = ["speculative_num_steps", "speculative_algorithm", "speculative_config"];

/// The dashboard's API, and what to ask it for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Api {
    /// Take the results as they stood on this day. By default, the newest.
    pub date: Option<Date>,
    /// The dashboard's name for the model, such as `DeepSeek-R1-0528`. By default it follows from the model prefix.
    pub model: Option<String>,
    base: Url,
    client: Client,
}

/// The dashboard gave no usable answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum ApiError {
    /// The address is not that of a web server. It is not shown, as it may hold a password.
    #[error("the dashboard's address must begin with http:// or https://")]
    Address,
    /// No reply came.
    #[error(transparent)]
    Http(#[from] infx_http::Error),
    /// The request for `route` was answered with `status` and this `message`.
    #[error("the dashboard answered `{route}` with {status}: {message}")]
    Refused { route: &'static str, status: u16, message: String },
    /// The answer to `route` cannot be read, for this `reason`.
    #[error("the dashboard's answer to `{route}` cannot be read: {reason}")]
    Unreadable { route: &'static str, reason: String },
}

impl Api {
    /// The API at `url`. An address with no path gets the usual `/api/v1`. Nothing is contacted yet.
    pub fn new(url: &str, settings: Settings) -> Result<Self, ApiError> {
        let base = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut base = base.ok_or(ApiError::Address)?;
        let path = base.path().trim_end_matches('/').to_owned();
        base.set_path(&format!("{}/", if path.is_empty() { "/api/v1" } else { &path }));
        Ok(Self { date: None, model: None, base, client: Client::new(settings)? })
    }

    /// Fetches the published points of `rows`, the evals of their runs, and what their logs say of speculation.
    pub fn fetch(&self, rows: &[Row]) -> Result<Baseline, ApiError> {
        let (mut replies, mut warnings) = (Replies::default(), Vec::new());
        let date = self.date.map(|date| date.to_string());
        for name in BTreeSet::from_iter(rows.iter().map(|row| self.name_of(&row.deployment.model_prefix))) {
            let query = Vec::from_iter([("model", name)].into_iter().chain(date.as_deref().map(|date| ("date", date))));
            match self.get("benchmarks", &query, &mut replies) {
                // One model that the dashboard does not know must not hide the others.
                Err(ApiError::Refused { status: 400, message, .. }) => {
                    warnings.push(format!("the dashboard refused the model `{name}`: {message}"));
                }
                other => other?,
            }
        }
        self.get("evaluations", &[], &mut replies)?;
        let keys = replies.narrow(&planned(rows), self.date);
        if let Err(error) = self.search_logs(&mut replies) {
            warnings.push(format!("the baseline may lack the evidence of its server logs: {error}"));
        }
        let source = format!("{}{}", self.base.origin().ascii_serialization(), self.base.path());
        Ok(Baseline::freeze(&replies, keys, &source, warnings))
    }

    fn name_of<'a>(&'a self, prefix: &'a str) -> &'a str {
        let known = MODEL_NAMES.iter().find(|(own, _)| *own == prefix).map(|(_, name)| *name);
        self.model.as_deref().or(known).unwrap_or(prefix)
    }

    /// A server that fails one search is not asked for more.
    fn search_logs(&self, replies: &mut Replies) -> Result<(), ApiError> {
        let ids = Vec::from_iter(replies.benchmarks.iter().map(|row| row.published.id.clone()));
        for id in ids.iter().filter(|id| !id.is_empty()) {
            for search in SEARCHES {
                match self.get("server-log-search", &[("id", id), ("q", search), ("limit", "5")], replies) {
                    Err(ApiError::Refused { status: 404, .. }) => {}
                    other => other?,
                }
                if replies.settled.contains(id) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn get(&self, route: &'static str, query: &[(&str, &str)], replies: &mut Replies) -> Result<(), ApiError> {
        let unreadable = |reason: String| ApiError::Unreadable { route, reason };
        let mut url = self.base.join(route).map_err(|_| ApiError::Address)?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let request = Request::new(Method::GET, url).with_header("accept-encoding", "gzip");
        let (head, mut body) = self.client.send(&request, LARGEST_REPLY)?;
        if head.header("content-encoding").is_some_and(|encoding| encoding.eq_ignore_ascii_case("gzip")) {
            body = unpacked(&body).map_err(|error| unreadable(error.to_string()))?;
        }
        let text = String::from_utf8_lossy(&body);
        if head.status() != StatusCode::OK {
            let message =
                serde_json::from_str::<Refusal>(&text).map_or_else(|_| text.to_string(), |refusal| refusal.error);
            let message = infx_source::escape::plain(&excerpt(&message)).into_owned();
            return Err(ApiError::Refused { route, status: head.status().as_u16(), message });
        }
        // No file has this name, so no error quotes one.
        let name = format!("<{route}>");
        replies.add(Path::new(&name), &text).map_err(|error| {
            unreadable(crate::text::list(error.into_findings(Path::new(&name)).iter().map(|found| &found.message)))
        })
    }
}

fn unpacked(gzip: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if MultiGzDecoder::new(gzip).take(LARGEST_REPLY + 1).read_to_end(&mut bytes)? as u64 > LARGEST_REPLY {
        return Err(std::io::Error::other(format!("unpacked, it exceeds {LARGEST_REPLY} bytes")));
    }
    Ok(bytes)
}
