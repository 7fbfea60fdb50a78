"""Yanpan's own format: JSON Lines, a run a line."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from campaigns.importing.source import Source, at_line, describe, parse_json
from campaigns.records import RunRecord


def recognises(source: Source) -> bool:
    first_line = source.head.partition("\n")[0].strip()
    # A damaged first line is still ours to name, if the lines after it look right.
    return (first_line.startswith("{") and first_line != "{") or "\n{" in source.head


def read(source: Source) -> Iterator[RunRecord]:
    for number, line in source.lines():
        fields = parse_json(line, first_line=number)
        try:
            yield RunRecord.model_validate(_tidied(fields) if isinstance(fields, dict) else fields)
        except ValidationError as error:
            raise at_line(number, describe(error)) from None


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    tidy = {key.strip().lower(): value for key, value in fields.items() if value not in (None, "")}
    if "messages" not in tidy:
        said = (("user", "input"), ("assistant", "output"))
        tidy["messages"] = [
            {"role": role, "content": tidy[key]} for role, key in said if key in tidy
        ]
    return tidy
