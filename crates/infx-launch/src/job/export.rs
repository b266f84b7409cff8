//! A job's variables as text for other programs.

use super::Job;

impl Job {
    /// `export` lines for a POSIX shell to `eval` or `source`.
    pub fn to_shell(&self) -> String {
        // Only NUL cannot be quoted, and a job has none.
        let line = |(name, value)| format!("export {name}={}\n", shlex::try_quote(value).unwrap_or_default());
        self.variables().map(line).collect()
    }

    /// Lines to append to `$GITHUB_ENV`.
    pub fn to_github_env(&self) -> String {
        self.variables().map(github_line).collect()
    }
}

/// A value with a line break goes between delimiters that it does not contain, so it cannot set another variable.
fn github_line((name, value): (&str, &str)) -> String {
    if !value.contains(['\n', '\r']) {
        return format!("{name}={value}\n");
    }
    let mut delimiter = String::from("END");
    while value.contains(&delimiter) {
        delimiter.push('_');
    }
    format!("{name}<<{delimiter}\n{value}\n{delimiter}\n")
}
