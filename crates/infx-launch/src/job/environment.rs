//! A job from variables that are already set.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::{Expected, Job, JobError, Targets, names, result_name};

const REQUIRED: [&str; 6] = ["RUNNER_NAME", "EXP_NAME", "IMAGE", "MODEL", "FRAMEWORK", "PRECISION"];
const REQUIRED_OF_A_LEG: [&str; 6] = ["MODEL_PREFIX", "PRECISION", "ISL", "OSL", "CONFIG_FILE", "RESULT_FILENAME"];
const DEFAULT_FAILED_REQUEST_LIMIT: f64 = 0.10;

impl Job {
    /// The job that a workflow has described in the environment: an InferenceX job or an SGLang nightly leg.
    ///
    /// Only variables that describe a job are kept. `RESULT_FILENAME` and `GPU_COUNT` are derived if they are unset.
    pub fn from_environment(environment: impl IntoIterator<Item = (String, String)>) -> Result<Self, JobError> {
        let mut variables: IndexMap<_, _> =
            environment.into_iter().filter(|(name, _)| names::describes_a_job(name)).collect();
        variables.sort_unstable_keys();
        Self::checked(variables)
    }

    /// A leg that comes from a row takes the options that it lacks from `variable`, as one from a workflow has them.
    pub(crate) fn with_leg_options<'a>(&self, variable: impl Fn(&str) -> Option<&'a str>) -> Cow<'_, Self> {
        let mut job = Cow::Borrowed(self);
        for name in names::leg_options().filter(|name| self.leg().is_some() && self.get(name).is_none()) {
            if let Some(value) = variable(name) {
                job.to_mut().variables.insert(name.to_owned(), value.to_owned());
            }
        }
        job
    }

    pub(super) fn checked(variables: IndexMap<String, String>) -> Result<Self, JobError> {
        let mut job = Self {
            variables,
            gpu_count: 0,
            expected: Expected::Nothing,
            targets: Targets::default(),
            stated: Vec::new(),
        };
        if let Some(prefix) = job.prefix_in_leg_name().filter(|_| job.given("MODEL_PREFIX").is_none()) {
            job.variables.insert("MODEL_PREFIX".into(), prefix);
        }
        job.check_required()?;
        job.check_text()?;
        let concurrencies = job.read_concurrencies(if job.is_multinode() { "CONC_LIST" } else { "CONC" })?;
        job.gpu_count = job.read_gpu_count()?;
        if !job.is_multinode() {
            job.variables.insert("GPU_COUNT".into(), job.gpu_count.to_string());
        }
        if job.given("RESULT_FILENAME").is_none() {
            match result_name::derive(&job.variables) {
                Some(name) => drop(job.variables.insert("RESULT_FILENAME".into(), name)),
                None if job.given("BENCH_SCRIPT_OVERRIDE").is_some() => return Ok(job),
                None => return Err(JobError::Missing(vec!["RESULT_FILENAME"])),
            }
        }
        job.check_names()?;
        job.targets = job.read_targets(concurrencies.clone())?;
        job.expected = job.read_expected(concurrencies)?;
        Ok(job)
    }

    /// SGLang's newest launcher takes no `MODEL_PREFIX`, but its legs' names begin with it.
    fn prefix_in_leg_name(&self) -> Option<String> {
        Some(self.leg()?.split_once(&format!("-{}-", self.given("PRECISION")?))?.0.to_owned())
    }

    fn check_required(&self) -> Result<(), JobError> {
        let required = if self.leg().is_some() { REQUIRED_OF_A_LEG } else { REQUIRED };
        let mut missing: Vec<_> = required.into_iter().filter(|name| self.given(name).is_none()).collect();
        if self.leg().is_some() && self.given("MODEL_PATH").or(self.given("MODEL")).is_none() {
            missing.push("MODEL_PATH (or MODEL)");
        }
        if missing.is_empty() { Ok(()) } else { Err(JobError::Missing(missing)) }
    }

    fn check_text(&self) -> Result<(), JobError> {
        if let Some((name, _)) = self.variables().find(|(_, value)| value.contains('\0')) {
            return Err(self.invalid(name, "free of NUL characters"));
        }
        // Scripts compare these with `true`, so `True` or `1` would quietly mean the opposite.
        for name in ["IS_MULTINODE", "RUN_EVAL", "EVAL_ONLY"] {
            if !matches!(self.text(name), "" | "true" | "false") {
                return Err(self.invalid(name, "true or false"));
            }
        }
        Ok(())
    }

    /// These become parts of file names, so a separator would lead out of the workspace.
    fn check_names(&self) -> Result<(), JobError> {
        for name in ["RUNNER_NAME", "MATRIX_CONFIG_NAME", "RESULT_FILENAME"] {
            let value = self.text(name);
            if value.contains('/') || value.contains(char::is_control) || matches!(value, "." | "..") {
                return Err(self.invalid(name, "usable as a file name"));
            }
        }
        Ok(())
    }

    fn read_concurrencies(&self, name: &str) -> Result<Vec<u32>, JobError> {
        let parsed: Option<Vec<u32>> = self.text(name).split_whitespace().map(positive).collect();
        parsed.ok_or_else(|| self.invalid(name, "positive whole numbers, separated by spaces"))
    }

    fn read_gpu_count(&self) -> Result<u32, JobError> {
        if let Some(count) = self.number("GPU_COUNT")? {
            return Ok(count);
        }
        ["TP", "PP_SIZE", "PCP_SIZE"].into_iter().try_fold(1_u32, |product, name| {
            let factor = self.number(name)?.unwrap_or(1);
            product.checked_mul(factor).ok_or_else(|| self.invalid(name, "small enough to count GPUs with"))
        })
    }

    fn read_targets(&self, concurrencies: Vec<u32>) -> Result<Targets, JobError> {
        let eval_concurrencies = match self.runs_eval() {
            true => self.read_concurrencies(if self.is_multinode() { "EVAL_CONC" } else { "CONC" })?,
            false => Vec::new(),
        };
        Ok(Targets {
            concurrencies,
            lengths: positive(self.text("ISL")).zip(positive(self.text("OSL"))).filter(|_| !self.is_agentic()),
            has_eval: self.runs_eval(),
            eval_concurrencies,
            eval_limit: positive(self.text("EVAL_LIMIT")),
            failed_request_limit: self.is_agentic().then(|| self.failed_request_limit()).transpose()?,
        })
    }

    fn read_expected(&self, concurrencies: Vec<u32>) -> Result<Expected, JobError> {
        let stem = self.result_filename().to_owned();
        Ok(match (self.is_multinode(), self.is_agentic()) {
            _ if self.is_eval_only() => Expected::Eval,
            (false, false) => Expected::Single { stem, with_eval: self.runs_eval() },
            (false, true) => Expected::SingleAgentic { stem, failed_request_limit: self.failed_request_limit()? },
            (true, false) => Expected::Sweep { stem, concurrencies },
            (true, true) if concurrencies.is_empty() => return Err(JobError::Missing(vec!["CONC_LIST"])),
            (true, true) => Expected::AgenticSweep { stem, concurrencies },
        })
    }

    fn failed_request_limit(&self) -> Result<f64, JobError> {
        const NAME: &str = "AIPERF_FAILED_REQUEST_THRESHOLD";
        let limit = self.given(NAME).map_or(Some(DEFAULT_FAILED_REQUEST_LIMIT), |text| text.parse().ok());
        limit.filter(|limit| (0.0..=1.0).contains(limit)).ok_or_else(|| self.invalid(NAME, "a fraction from 0 to 1"))
    }

    /// The value of a variable that is a positive whole number, unless it is unset or empty.
    pub(crate) fn number(&self, name: &str) -> Result<Option<u32>, JobError> {
        let parse = |text| positive(text).ok_or_else(|| self.invalid(name, "a positive whole number"));
        self.given(name).map(parse).transpose()
    }

    pub(crate) fn invalid(&self, name: &str, expected: &'static str) -> JobError {
        JobError::Invalid { name: name.to_owned(), value: self.text(name).to_owned(), expected }
    }
}

fn positive(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&number| number > 0)
}
