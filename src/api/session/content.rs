//! Content blocks of messages and tool results.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer};

use crate::wire::json::Object;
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

/// The content of an event that the server writes.
#[derive(Debug, Clone)]
pub enum Content {
    /// One text block.
    Text(Arc<str>),
    /// As a scenario gives them, so they may be of types that the mock does not know.
    Blocks(Arc<[Object]>),
}

impl Content {
    /// The text blocks, one a line.
    pub fn text(&self) -> Arc<str> {
        match self {
            Self::Text(text) => text.clone(),
            Self::Blocks(blocks) => {
                blocks.iter().filter_map(|block| block.get("text")?.as_str()).collect::<Vec<_>>().join("\n").into()
            }
        }
    }
}

impl Default for Content {
    fn default() -> Self {
        Self::Text(Arc::default())
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => [TextBlock::Text { text: text.to_string() }].serialize(serializer),
            Self::Blocks(blocks) => blocks.serialize(serializer),
        }
    }
}

impl JsonSchema for Content {
    fn schema_name() -> Cow<'static, str> {
        "Content".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<ResultBlock>::json_schema(generator)
    }
}
