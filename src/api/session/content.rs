//! Content blocks of messages and tool results.

use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer};

use crate::wire::json::Object;
use crate::wire::shapes::tagged;

/// The formats that the model reads, each with the bytes that it starts with.
const IMAGE_FORMATS: [(&str, &[u8]); 4] =
    [("image/png", b"\x89PNG"), ("image/jpeg", b"\xff\xd8\xff"), ("image/gif", b"GIF8"), ("image/webp", b"RIFF")];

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
    Image { base64: &'a str, media_type: &'a str },
    Other,
}

impl Payload<'_> {
    /// It looks only at the first bytes, which name the format.
    pub fn is_a_broken_image(&self) -> bool {
        let Self::Image { base64, media_type } = self else { return false };
        let start = base64.get(..16).and_then(|start| STANDARD.decode(start).ok()).unwrap_or_default();
        !IMAGE_FORMATS.iter().any(|(name, signature)| name == media_type && start.starts_with(signature))
    }
}

impl ImageSource {
    fn payload(&self) -> Payload<'_> {
        match self {
            Self::Base64 { data, media_type } => Payload::Image { base64: data, media_type },
            Self::File { file_id } => Payload::File(file_id),
            Self::Url { .. } => Payload::Other,
        }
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
