"""promptfoo's CSV: a test a row, with a group of columns for each provider and prompt."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile, islice, pairwise

from django.utils.translation import gettext as _

from campaigns.ingest.files.flat.conversations import as_messages
from campaigns.ingest.files.flat.numbers import number
from campaigns.ingest.files.promptfoo import kept_variables, variant_names
from campaigns.ingest.files.source import Source, at_line
from campaigns.ingest.files.tables.delimited import csv_rows
from campaigns.ingest.reading import SAMPLE, Reading, checked_record, error_text
from campaigns.runs.records import RunRecord
from config.lib.text import one_line, shorten

STATUSES = {"PASS": "passed", "FAIL": "failed", "ERROR": "errored"}
_SIGNATURE = re.compile(r'Status"?([,;\t])"?Score"?\1"?Named Scores')
_PROVIDER = re.compile(r"(?:\[(.*?)\] )?(.*)", re.DOTALL)


def recognises(source: Source, reading: Reading) -> bool:
    return source.shape == "table" and bool(_SIGNATURE.search(source.head))


def read(source: Source, reading: Reading) -> Iterator[RunRecord]:
    header = next(_rows(source))[1]
    statuses = [i for i, pair in enumerate(pairwise(header)) if pair == ("Status", "Score")]
    outputs = [i - 2 if header[i - 1] == "Reasoning" else i - 1 for i in statuses]
    keys = [(*_PROVIDER.findall(header[i])[0], i) for i in outputs]
    names = variant_names(keys)

    def tests() -> Iterator[tuple[int, list[str], dict[str, str]]]:
        for line, cells in islice(_rows(source), 1, None):
            if len(cells) < statuses[-1] + 2:
                raise at_line(
                    line, _("It has fewer cells than the header. The file may be cut off.")
                )
            labels = {
                name: cell for name, cell in zip(header, cells, strict=False) if name == "pluginId"
            }
            yield line, cells, dict(zip(header[: outputs[0]], cells, strict=False)) | labels

    versions: dict[str, set[str]] = defaultdict(set)
    for _line, _cells, test in tests():
        versions[_name(test)].add(_digest(test))
    grouping = reading.grouping([test for _line, _cells, test in islice(tests(), SAMPLE)])

    for line, cells, test in tests():
        for key, output, status in zip(keys, outputs, statuses, strict=True):
            if not cells[status].strip():
                continue
            verdict = STATUSES.get(cells[status].strip().upper(), cells[status])
            following = zip(header[status:], cells[status:], strict=False)
            explained = next((cell for name, cell in following if name == "Grader Reason"), "")
            reply = (
                [] if verdict == "errored" else [{"role": "assistant", "content": cells[output]}]
            )
            reason = explained or (cells[output] if verdict == "errored" else "")
            variables = {
                name: cell for name, cell in test.items() if cell and name != "Description"
            }
            fields = {
                "scenario": shorten(test.get(grouping, ""), 200),
                "case": _name(test)
                if len(versions[_name(test)]) == 1
                else f"{_name(test)} {_digest(test)}",
                "variant": names[key],
                "status": verdict,
                "score": number(cells[status + 1], None)[0],
                "reason": "" if verdict == "passed" else error_text(reason),
                "messages": [*_asked(str(key[1]), test), *reply],
                "metadata": kept_variables(variables, ""),
            }
            yield checked_record(fields, _("Line %d") % line)


def _rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    rows = csv_rows(source, _SIGNATURE.findall(source.head)[0])
    filled = ((row.line, row.cells) for row in rows if any(row.cells))
    return dropwhile(lambda row: "Named Scores" not in row[1], filled)


def _name(test: dict[str, str]) -> str:
    return shorten(one_line(test.get("Description") or " / ".join(test.values())), 80)


def _digest(test: dict[str, str]) -> str:
    return hashlib.sha256(str(test).encode()).hexdigest()[:8]


def _asked(prompt: str, test: dict[str, str]) -> list[dict[str, str]]:
    """The file has the prompt's label and the variables, but not what was made of them."""
    variables = {
        name: value for name, value in test.items() if name not in ("Description", "pluginId")
    }
    filled = re.sub(r"\{\{\s*(\w+)\s*\}\}", lambda found: variables.get(found[1], found[0]), prompt)
    if filled == prompt and variables:
        filled = "\n".join(
            f"{name}: {value}" if len(variables) > 1 else value for name, value in variables.items()
        )
    return as_messages(filled) or [{"role": "user", "content": filled}]
