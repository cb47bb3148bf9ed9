//! Content blocks of messages and tool results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shapes::tagged;

tagged!(
    #[derive(Serialize)]
    pub enum MessageBlock {
        Text { text: String },
        Image { source: ImageSource },
        Document(Document),
        Redacted,
    }
);

tagged!(
    #[derive(Serialize)]
    pub enum ResultBlock {
        Text { text: String },
        Image { source: ImageSource },
        Document(Document),
        SearchResult { citations: Citations, content: Vec<TextBlock>, source: String, title: String },
    }
);

tagged!(
    #[derive(Serialize)]
    pub enum TextBlock {
        Text { text: String },
    }
);

tagged!(
    #[derive(Serialize)]
    pub enum ImageSource {
        Base64 { data: String, media_type: String },
        Url { url: String },
        File { file_id: String },
    }
);

tagged!(
    #[derive(Serialize)]
    enum DocumentSource {
        Base64 { data: String, media_type: String },
        Text { data: String, media_type: PlainText },
        Url { url: String },
        File { file_id: String },
    }
);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
enum PlainText {
    #[serde(rename = "text/plain")]
    TextPlain,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Document {
    source: DocumentSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Citations {
    enabled: bool,
}

/// What the mock reads of a block.
pub enum Gist<'a> {
    Text(&'a str),
    File(&'a str),
    Other,
}

impl ImageSource {
    fn gist(&self) -> Gist<'_> {
        if let Self::File { file_id } = self { Gist::File(file_id) } else { Gist::Other }
    }
}

impl Document {
    fn gist(&self) -> Gist<'_> {
        if let DocumentSource::File { file_id } = &self.source { Gist::File(file_id) } else { Gist::Other }
    }
}

impl MessageBlock {
    pub fn gist(&self) -> Gist<'_> {
        match self {
            Self::Text { text } => Gist::Text(text),
            Self::Image { source } => source.gist(),
            Self::Document(document) => document.gist(),
            _ => Gist::Other,
        }
    }
}

impl ResultBlock {
    pub fn gist(&self) -> Gist<'_> {
        match self {
            Self::Text { text } => Gist::Text(text),
            Self::Image { source } => source.gist(),
            Self::Document(document) => document.gist(),
            _ => Gist::Other,
        }
    }
}

/// Content that is one text block.
pub fn text(text: impl Into<String>) -> [TextBlock; 1] {
    [TextBlock::Text { text: text.into() }]
}
