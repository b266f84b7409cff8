//! What can go wrong with a tokenizer.

/// Why a tokenizer could not be loaded or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokenizerError {
    /// The name is no folder, and could not be a model on a hub either.
    #[error("the tokenizer `{name}` is neither a folder nor a model name such as openai-community/gpt2")]
    UnknownName {
        /// The name that was given.
        name: String,
    },
    /// The name is that of a file.
    #[error("the tokenizer `{name}` is a file; name the folder that holds tokenizer.json or tiktoken.model")]
    NotAFolder {
        /// The name that was given.
        name: String,
    },
    /// The model is not in the cache, and the hub did not supply it.
    #[error("cannot get the tokenizer `{name}`, which is not a folder and not in the cache: {reason}")]
    Unavailable {
        /// The model's name.
        name: String,
        /// What the hub answered, or why it was not asked.
        reason: String,
    },
    /// The model has no vocabulary in a format that can be read.
    #[error("`{name}` has neither tokenizer.json nor tiktoken.model")]
    NoVocabulary {
        /// The folder or model.
        name: String,
    },
    /// A chat template was asked for, and the model has none.
    #[error("`{name}` has no chat template in chat_template.jinja, tokenizer_config.json or chat_template.json")]
    NoChatTemplate {
        /// The folder or model.
        name: String,
    },
    /// A file could not be read or understood, or the template in it failed.
    #[error("{file}: {reason}")]
    File {
        /// Its path or address.
        file: String,
        /// What is wrong, and where in the file.
        reason: String,
    },
    /// The tokenizer refused a text or some ids.
    #[error("the tokenizer `{name}` failed: {reason}")]
    Failed {
        /// The folder or model.
        name: String,
        /// What it said.
        reason: String,
    },
}

impl TokenizerError {
    pub(super) fn in_file(file: impl ToString, reason: impl ToString) -> Self {
        Self::File { file: file.to_string(), reason: reason.to_string() }
    }
}
