//! The names under which findings are reported.

macro_rules! rules {
    ($($constant:ident = $name:literal: $summary:literal,)*) => {
        $(pub(crate) const $constant: &str = $name;)*

        /// The name and summary of each rule of the changelog. YAML and schema errors keep their usual names.
        pub const RULES: &[(&str, &str)] = &[$(($name, $summary)),*];
    };
}

rules! {
    HISTORY_EDITED = "history-edited": "An old entry was edited, removed or moved.",
    MIXED_CHANGE = "mixed-change": "One change both adds entries and corrects old links.",
    NO_ENTRIES = "no-entries": "The changelog changed, but gained no entry.",
    NOT_A_LIST = "not-a-list": "The file is not a block list of entries.",
    ENTRIES_FUSED = "entries-fused": "Two entries ran together, as accepting both sides of a conflict does.",
    UNQUOTED_TEXT = "unquoted-text": "A description has `: ` or starts with `#`, and needs quotes.",
    TEXT_CUT_OFF = "text-cut-off": "An unquoted description ends at ` #`, where YAML starts a comment.",
    EVAL_CONFLICT = "eval-conflict": "`append-only`, `no-evals` or `retired` meets a field or flag that asks for evals.",
    PR_LINK = "pr-link": "A link is neither the pull request's nor an accepted placeholder.",
    UNKNOWN_KEY = "unknown-config-key": "A key or pattern of a new entry matches no config.",
    APPEND_ONLY = "append-only": "An `append-only` change does more than add points to existing curves.",
    APPEND_ONLY_RECIPE = "append-only-recipe": "An `append-only` change edits the recipe of a point that has run.",
    RETIRED_ENTRY = "retired-entry": "A `retired` entry names a key that the change does not remove, or says what to run.",
    VIDEO_UNSELECTED = "video-unselected": "A key would run nothing, because its entry does not name `video-generation`.",
    ENTRY_OUTDATED = "entry-outdated": "A new entry is silent on removed points, or describes points that are not added.",
    FINAL_NEWLINE = "final-newline": "The file does not end in exactly one newline.",
    HISTORY_BYTES = "history-bytes": "The whitespace, quotes or comments of history changed.",
    ENTRY_MISPLACED = "entry-misplaced": "A new entry stands before an old one.",
    ENTRY_SEPARATOR = "entry-separator": "A new entry does not come after exactly one empty line.",
    ENTRY_START = "entry-start": "A new entry does not begin with `- config-keys:`.",
    FORBIDDEN_CHARACTER = "forbidden-character": "New text has a carriage return, a tab or a NUL.",
}
