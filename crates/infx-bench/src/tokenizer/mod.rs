//! A model's tokenizer and chat template, from a folder, the Hugging Face cache or a hub.
//!
//! Only data files are read: code that comes with a model is never run.
//!
//! ```
//! use infx_bench::tokenizer::{Hub, Tokenizer};
//!
//! // A program would pass `|name| std::env::var(name).ok()`, and a name such as "openai-community/gpt2".
//! let hub = Hub::from_lookup(|_| None);
//! let tokenizer = Tokenizer::load("builtin", &hub)?;
//! let ids = tokenizer.encode(" the first token")?;
//! assert_eq!(ids.len(), 3);
//! assert_eq!(tokenizer.decode(&ids)?, " the first token");
//! # Ok::<(), infx_bench::tokenizer::TokenizerError>(())
//! ```

mod builtin;
mod bytes;
mod config;
mod cuts;
mod error;
mod kimi;
mod memo;
mod pipeline;
mod snapshot;
mod source;
mod template;
mod words;

use std::fmt;
use std::path::Path;

use self::config::Config;
pub use self::error::TokenizerError;
use self::kimi::Kimi;
use self::pipeline::Pipeline;
use self::snapshot::Snapshot;
use self::source::{Folder, Source};
use self::template::ChatTemplate;
pub use crate::hub::Hub;

/// The name of the tokenizer that needs no files.
pub const BUILTIN: &str = "builtin";

const PIPELINE_FILE: &str = "tokenizer.json";
const RANKS_FILE: &str = "tiktoken.model";

/// Turns text into token ids and back, as `transformers` does with the same files.
///
/// It remembers the passages it has encoded, so share one between threads.
pub struct Tokenizer {
    name: String,
    codec: Box<dyn Codec>,
    template: Option<ChatTemplate>,
}

/// One format of vocabulary.
trait Codec: Send + Sync {
    /// Above zero.
    fn vocab_size(&self) -> u32;
    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<(), CodecError>;
    fn decode(&self, ids: &[u32]) -> Result<String, CodecError>;
    fn is_fast(&self) -> bool;
}

type CodecError = Box<dyn std::error::Error + Send + Sync>;

impl Tokenizer {
    /// A small English byte-level tokenizer with a chat template, for tests and simulated servers.
    pub fn builtin() -> Self {
        Self::read(BUILTIN, &builtin::Files).expect("the built-in files are valid")
    }

    /// Loads [`BUILTIN`], or else the folder `name`, or else the model `name` of `hub`.
    pub fn load(name: &str, hub: &Hub) -> Result<Self, TokenizerError> {
        let path = Path::new(name);
        if name == BUILTIN {
            Ok(Self::builtin())
        } else if path.is_dir() {
            Self::from_folder(path)
        } else if path.is_file() {
            Err(TokenizerError::NotAFolder { name: name.to_owned() })
        } else {
            let snapshot = Snapshot::open(hub, name)?;
            Self::read(name, &snapshot).inspect(|_| snapshot.keep())
        }
    }

    /// Loads the `tokenizer.json` or `tiktoken.model` in `folder`, and the settings beside it.
    pub fn from_folder(folder: &Path) -> Result<Self, TokenizerError> {
        Self::read(&folder.display().to_string(), &Folder(folder))
    }

    fn read(name: &str, source: &dyn Source) -> Result<Self, TokenizerError> {
        let config = Config::read(source)?;
        let codec: Box<dyn Codec> = if let Some(file) = source.read(PIPELINE_FILE)? {
            Box::new(Pipeline::parse(&file, &config)?)
        } else if let Some(file) = source.read(RANKS_FILE)? {
            Box::new(Kimi::parse(&file, &config)?)
        } else {
            return Err(TokenizerError::NoVocabulary { name: name.to_owned() });
        };
        Ok(Self { name: name.to_owned(), codec, template: ChatTemplate::read(source, &config)? })
    }

    /// How many ids random prompts are drawn from: the `vocab_size` of `transformers`.
    pub fn vocab_size(&self) -> u32 {
        self.codec.vocab_size()
    }

    /// Whether passages that repeat are encoded only once. The ids are the same either way.
    pub fn is_fast(&self) -> bool {
        self.codec.is_fast()
    }

    /// The ids of `text`. Special tokens written in it are recognised, and none is added.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>, TokenizerError> {
        let mut ids = Vec::with_capacity(text.len() / 4);
        self.codec.encode(text, &mut ids).map_err(|error| self.failed(&error))?;
        Ok(ids)
    }

    /// How many ids [`encode`](Self::encode) gives.
    pub fn count(&self, text: &str) -> Result<usize, TokenizerError> {
        self.encode(text).map(|ids| ids.len())
    }

    /// The text of `ids`, special tokens included. Unknown ids are skipped, and broken UTF-8 becomes U+FFFD.
    pub fn decode(&self, ids: &[u32]) -> Result<String, TokenizerError> {
        self.codec.decode(ids).map_err(|error| self.failed(&error))
    }

    /// Renders a conversation of one user message, up to where the model's answer begins.
    pub fn apply_chat_template(&self, user_message: &str) -> Result<String, TokenizerError> {
        let template = self.template.as_ref();
        template.ok_or_else(|| TokenizerError::NoChatTemplate { name: self.name.clone() })?.render(user_message)
    }

    fn failed(&self, error: &CodecError) -> TokenizerError {
        TokenizerError::Failed { name: self.name.clone(), reason: error.to_string() }
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Tokenizer").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Python also counts the four separator controls as white space, and random prompts hold those.
fn is_python_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}
