"""Builders of OpenAPI schemas."""

from typing import Any

KEEP = {"x-kubernetes-preserve-unknown-fields": True}

Schema = dict[str, Any]


def text(description: str, one_of: str = "") -> Schema:
    choices = {"enum": one_of.split()} if one_of else {}
    return {"description": description, "type": "string", **choices}


def moment(description: str) -> Schema:
    return text(description) | {"format": "date-time"}


def flag(description: str) -> Schema:
    return {"description": description, "type": "boolean"}


def integer(description: str, **bounds: int) -> Schema:
    return {"description": description, "type": "integer", "format": "int64", **bounds}


def count(description: str) -> Schema:
    return integer(description, minimum=0)


def texts(description: str) -> Schema:
    return {"description": description, "type": "array", "items": {"type": "string"}}


def text_map(description: str) -> Schema:
    values = {"type": "string"}
    return {"description": description, "type": "object", "additionalProperties": values}


def record(description: str, required: str = "", /, **fields: Schema) -> Schema:
    needed = {"required": required.split()} if required else {}
    return {"description": description, "type": "object", **needed, "properties": fields}


def records(description: str, required: str = "", /, **fields: Schema) -> Schema:
    item = record("", required, **fields)
    del item["description"]
    return {"description": description, "type": "array", "items": item}


def untyped(description: str, /, **fields: Schema) -> Schema:
    """A structural schema has no unions. `fields` describe the value where it is a map."""
    return {"description": description, **KEEP, **({"properties": fields} if fields else {})}


def whole(description: str) -> Schema:
    return {"description": description, "type": "object", **KEEP}


def label_selector(description: str) -> Schema:
    return record(
        description,
        matchLabels=text_map("Labels that must all be present."),
        matchExpressions=records(
            "Requirements that must all hold.",
            "key operator",
            key=text("A label key."),
            operator=text("How the label is tested.", "In NotIn Exists DoesNotExist"),
            values=texts("For In and NotIn."),
        ),
    )
