"""Pieces of the JSON Schemas that we send. Providers' strict modes want every key required."""

from typing import Any

Schema = dict[str, Any]


def object_of(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def array_of(items: Schema, most: int) -> Schema:
    return {"type": "array", "items": items, "maxItems": most}


def text_up_to(longest: int) -> Schema:
    return {"type": "string", "minLength": 1, "maxLength": longest}
