"""Yanpan's own format: JSON Lines, a run a line."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from campaigns.ingest.files.flat.columns import FIELD_OF
from campaigns.ingest.files.further_fields import further_fields, is_history
from campaigns.ingest.files.source import Source, at_line, describe, parse_json
from campaigns.ingest.reading import Reading
from campaigns.runs.passages import taken_passages
from campaigns.runs.records import RunRecord
from campaigns.vocabulary import RunStatus

_OUR_STATUS = re.compile(rf'"status"\s*:\s*"(?:{"|".join(RunStatus.values)})"')
# Keys that only the reader of flat records understands.
_FOREIGN = FIELD_OF.keys() - {
    *RunRecord.model_fields,
    "input",
    "output",
    "runid",
    "latencyms",
    "startedat",
}
_READ = {*RunRecord.model_fields, "input", "output"} - {"metadata", "verdicts"}


def recognises(source: Source, reading: Reading) -> bool:
    if source.shape != "lines" or reading.options.model_fields_set:
        return False
    lines = [line for line in source.head[:200_000].split("\n") if line.strip()][:50]
    ours = sum(bool(_OUR_STATUS.search(line)) for line in lines)
    return 2 * ours >= len(lines) and not _FOREIGN & set(source.first_keys())


def read(source: Source, reading: Reading) -> Iterator[RunRecord]:
    validate = TypeAdapter(RunRecord).validator.validate_python
    for number, line in source.lines():
        fields = parse_json(line, first_line=number)
        try:
            yield validate(_tidied(fields) if isinstance(fields, dict) else fields)
        except ValidationError as error:
            raise at_line(number, describe(error)) from None


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    tidy = {
        key.strip().lower(): value
        for key, value in fields.items()
        if value is not None and value != ""
    }
    if not _READ.issuperset(tidy):
        read = _READ | {"verdicts"} if is_history(tidy.get("verdicts")) else _READ
        unread = {
            k: v
            for k, v in fields.items()
            if (key := k.strip().lower()) in tidy and key not in read
        }
        tidy = {key: value for key, value in tidy.items() if key in read}
        further = further_fields(unread)
        tidy.setdefault("contexts", taken_passages(further))
        tidy["metadata"] = further or None
    if isinstance(checks := tidy.get("checks"), list):
        tidy["checks"] = [
            {k: v for k, v in check.items() if v is not None} if isinstance(check, dict) else check
            for check in checks
        ]
    if "messages" not in tidy:
        said = (("user", "input"), ("assistant", "output"))
        tidy["messages"] = [
            {"role": role, "content": tidy[key]} for role, key in said if key in tidy
        ]
    return tidy
