//! Converts the API's schemas to the JSON Schema subset that every MCP client supports: no references, unions or nulls.

use std::collections::HashMap;

use rmcp::model::JsonObject;
use serde_json::{Value, json};
use utoipa::ToSchema;

/// The field of a successful tool result that holds hints for the model.
pub(super) const NEXT_STEP_FIELD: &str = "next_step";

type Components = HashMap<String, Value>;

pub(super) fn build_flat_schema<T: ToSchema>() -> JsonObject {
    let mut components = Vec::new();
    T::schemas(&mut components);
    let components = components.into_iter().map(|(name, schema)| (name, json!(schema))).collect();
    let mut schema = flatten_schema(&json!(T::schema()), &components);
    schema.shift_remove("description");
    schema
}

pub(super) fn build_output_schema<T: ToSchema>() -> JsonObject {
    let mut schema = build_flat_schema::<T>();
    let next_step = json!({"properties": {NEXT_STEP_FIELD: {"type": "string", "description": "What to do next."}}});
    merge_schemas(&mut schema, flatten_schema(&next_step, &Components::new()));
    schema
}

/// Inlines the references and unions in `schema`. A nullable field becomes optional, since results omit null fields.
fn flatten_schema(schema: &Value, components: &Components) -> JsonObject {
    let mut inherited_keywords = JsonObject::new();
    let mut own_keywords = JsonObject::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let value = match (keyword.as_str(), value) {
            ("$ref", Value::String(path)) => {
                if let Some(target) = path.rsplit('/').next().and_then(|name| components.get(name)) {
                    merge_schemas(&mut inherited_keywords, flatten_schema(target, components));
                }
                continue;
            }
            // Every union in the API is a union with null.
            ("allOf" | "oneOf", Value::Array(subschemas)) => {
                for subschema in subschemas
                    .iter()
                    .filter(|subschema| subschema.get("type").is_none_or(|type_name| type_name != "null"))
                {
                    merge_schemas(&mut inherited_keywords, flatten_schema(subschema, components));
                }
                continue;
            }
            ("type", Value::Array(type_names)) => {
                type_names.iter().find(|type_name| *type_name != "null").cloned().unwrap_or_default()
            }
            ("properties", Value::Object(fields)) => fields
                .iter()
                .map(|(name, field)| (name.clone(), Value::from(flatten_schema(field, components))))
                .collect(),
            ("items" | "additionalProperties", Value::Object(_)) => flatten_schema(value, components).into(),
            // Validators warn about OpenAPI's own formats, such as `int32`.
            ("format", format) if format != "uuid" && format != "date-time" => continue,
            ("propertyNames", _) => continue,
            _ => value.clone(),
        };
        own_keywords.insert(keyword.clone(), value);
    }
    merge_schemas(&mut inherited_keywords, own_keywords);
    inherited_keywords
}

/// Merges `source` into `target`. Objects (`properties`) and arrays (`required`) are extended; for any other keyword,
/// the value in `source` replaces the one in `target`.
fn merge_schemas(target: &mut JsonObject, source: JsonObject) {
    for (keyword, value) in source {
        match (target.get_mut(&keyword), value) {
            (Some(Value::Object(existing)), Value::Object(additional)) => existing.extend(additional),
            (Some(Value::Array(existing)), Value::Array(additional)) => existing.extend(additional),
            (_, value) => drop(target.insert(keyword, value)),
        }
    }
}
