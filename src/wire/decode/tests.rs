use serde::Deserialize;
use serde_json::{Value, json};

use super::reader::{decode, decode_listing_query, decode_query};
use crate::wire::shapes::{Patch, Shorthand, tagged};

tagged!(
    enum Shape {
        Dot,
        Circle { radius: u32 },
    }
);

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Drawing {
    shapes: Vec<Shape>,
    frame: Option<Shorthand<String, Shape>>,
    title: Patch<String>,
}

/// The message, and the field at fault.
fn refusal(value: Value) -> (String, String) {
    let error = decode::<Drawing>(&value).unwrap_err();
    assert_eq!(error.status, 400);
    (error.explained(), error.field.clone().unwrap())
}

#[test]
fn reads_tagged_enums_and_both_forms_of_a_shorthand() {
    let drawing: Drawing =
        decode(&json!({"shapes": [{"radius": 2, "type": "circle"}], "frame": {"type": "dot"}})).unwrap();
    assert_eq!((drawing.shapes, drawing.frame), (vec![Shape::Circle { radius: 2 }], Some(Shorthand::Full(Shape::Dot))));
    let drawing: Drawing = decode(&json!({"frame": "gold"})).unwrap();
    assert_eq!(drawing.frame, Some(Shorthand::Short("gold".into())));
}

#[test]
fn null_is_an_empty_list_or_object_and_clears_a_patch() {
    assert_eq!(decode::<Drawing>(&Value::Null).unwrap(), Drawing::default());
    let drawing: Drawing = decode(&json!({"shapes": null, "title": null})).unwrap();
    assert_eq!(drawing, Drawing { title: Patch::Clear, ..Drawing::default() });
}

#[test]
fn each_refusal_names_its_path_also_inside_a_tagged_enum() {
    for (shape, message, field) in [
        (json!({"type": "circle"}), "shapes.1.radius: Field required", "shapes.1.radius"),
        (json!({}), "shapes.1.type: Field required", "shapes.1.type"),
        (
            json!({"type": "square"}),
            r#"Failed to parse request: shapes[1].type: "square" is not a valid value (expected one of circle, dot)"#,
            "shapes[1].type",
        ),
        (
            json!({"type": "circle", "radius": -1}),
            "Failed to parse request: shapes[1].radius: expected a whole number, not negative and not too large",
            "shapes[1].radius",
        ),
        (
            json!({"type": "dot", "radius": 1}),
            r#"Failed to parse request body: unknown field "radius" (at shapes[1].radius; accepted there: none)"#,
            "shapes[1].radius",
        ),
        (
            json!("dot"),
            "Failed to parse request: shapes[1]: expected an object whose type is one of circle, dot",
            "shapes[1]",
        ),
    ] {
        assert_eq!(refusal(json!({"shapes": [{"type": "dot"}, shape]})), (message.into(), field.into()));
    }
}

#[test]
fn refuses_a_list_for_an_object_and_one_item_for_a_list() {
    assert_eq!(refusal(json!([[], null, null])).0, "Failed to parse request: expected an object");
    assert_eq!(refusal(json!({"shapes": {"type": "dot"}})).0, "Failed to parse request: shapes: expected a list");
}

#[test]
fn a_value_of_the_wrong_type_is_not_quoted_because_it_may_be_a_secret() {
    let (message, field) = refusal(json!({"shapes": [{"type": "circle", "radius": "sk-secret"}]}));
    assert_eq!(field, "shapes[0].radius");
    assert!(!message.contains("sk-secret"), "{message}");
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Search {
    limit: Option<u32>,
    deep: bool,
    name: String,
    #[serde(rename = "tags[]")]
    tags: Vec<String>,
}

#[test]
fn a_query_spells_numbers_and_lists_as_text() {
    let search: Search = decode_query("limit=3&deep=true&name=007&tags[]=a&tags%5B%5D=%C3%A9&beta=true").unwrap();
    assert_eq!(search, Search { limit: Some(3), deep: true, name: "007".into(), tags: vec!["a".into(), "é".into()] });
    assert_eq!(decode_query::<Search>("tags[]=one").unwrap().tags, ["one"]);
    assert_eq!(
        decode_listing_query::<Search>("tags=one").unwrap_err().to_string(),
        "Unknown query parameter 'tags'. Valid parameters: deep, limit, name, tags[]."
    );
}

#[test]
fn a_query_is_as_strict_as_a_body_and_a_body_takes_no_text_for_a_number() {
    for query in ["limit=three", "limit=1&limit=2", "deep=1", "other=1"] {
        assert!(decode_query::<Search>(query).is_err(), "{query}");
    }
    assert!(decode::<Search>(&json!({"limit": "3"})).is_err());
}
