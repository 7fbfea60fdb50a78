"""A PostgreSQL server of the tests' own, in a temporary folder.

`python -m tests.support.postgres COMMAND…` runs a command with TEST_DATABASE_URL set to one.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, *, durable=False):
        self._initdb = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
        )
        if self._initdb is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._port, self._fsync = free_port(), "on" if durable else "off"
        self.url = f"postgresql://test@127.0.0.1:{self._port}/postgres"

    def _run(self, program, *arguments):
        command = [Path(self._initdb).with_name(program), "-D", f"{self._folder}/data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-c fsync={self._fsync} -h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._run("pg_ctl", "-w", "-l", "log", "-o", options, "start")

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "-m", mode, "stop")

    def __enter__(self):
        # Not under TMPDIR, which another user may be unable to enter.
        self._folder = tempfile.mkdtemp(dir="/tmp")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run(
            "initdb", "--no-sync", "-A", "trust", "-U", "test", "-E", "UTF8", "--locale", "C.UTF-8"
        )
        self.start()
        return self

    def __exit__(self, *error):
        try:
            self.stop()
        finally:
            shutil.rmtree(self._folder)


@contextmanager
def new_database(server_url, copy_of=""):
    name = f"test_{uuid.uuid4().hex}"

    def run(sql):
        with psycopg.connect(server_url, autocommit=True) as server:
            server.execute(sql)

    run(f"CREATE DATABASE {name} TEMPLATE {urlsplit(copy_of).path[1:] or 'template1'}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        run(f"DROP DATABASE {name} WITH (FORCE)")


if __name__ == "__main__":
    with Postgres() as postgres:
        sys.exit(
            subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": postgres.url})
        )
