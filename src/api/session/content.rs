//! Content blocks of messages and tool results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::shapes::tagged;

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
pub enum Payload<'a> {
    Text(&'a str),
    File(&'a str),
    Other,
}

impl ImageSource {
    fn payload(&self) -> Payload<'_> {
        if let Self::File { file_id } = self { Payload::File(file_id) } else { Payload::Other }
    }
}

impl Document {
    fn payload(&self) -> Payload<'_> {
        if let DocumentSource::File { file_id } = &self.source { Payload::File(file_id) } else { Payload::Other }
    }
}

impl MessageBlock {
    pub fn payload(&self) -> Payload<'_> {
        match self {
            Self::Text { text } => Payload::Text(text),
            Self::Image { source } => source.payload(),
            Self::Document(document) => document.payload(),
            _ => Payload::Other,
        }
    }
}

impl ResultBlock {
    pub fn payload(&self) -> Payload<'_> {
        match self {
            Self::Text { text } => Payload::Text(text),
            Self::Image { source } => source.payload(),
            Self::Document(document) => document.payload(),
            _ => Payload::Other,
        }
    }
}

/// Content that is one text block.
pub fn text(text: impl Into<String>) -> [TextBlock; 1] {
    [TextBlock::Text { text: text.into() }]
}
