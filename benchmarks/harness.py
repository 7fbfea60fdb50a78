"""Running the product as users do, on a data folder of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

MANAGE = Path(__file__).resolve().parents[1] / "manage.py"


class Measured(NamedTuple):
    seconds: float
    mebibytes: float
    output: str

    def json(self) -> Any:
        return json.loads(self.output)


@contextmanager
def scratch_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"YANPAN_HOME": f"{folder}/home", "YANPAN_DATABASE_URL": ""}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        yanpan("list_campaigns")  # The first start's migrations are not what is measured.
        yield Path(folder)


def python(*arguments: object) -> Measured:
    """A whole process, from its start to its end."""
    started = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
        ) as process,
    ):
        assert process.stdout
        output = process.stdout.read()
        _pid, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(errors.read())
    return Measured(time.perf_counter() - started, usage.ru_maxrss / 1024, output)


def yanpan(*arguments: object) -> Measured:
    return python(MANAGE, *arguments)


def set_up_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    django.setup()
