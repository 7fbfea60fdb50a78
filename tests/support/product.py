"""Yanpan as users run it: real processes on a data folder of their own."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

MANAGE = Path(__file__).resolve().parents[2] / "manage.py"


class Product:
    def __init__(self, home):
        self.home = home
        self.env = {**os.environ, "YANPAN_HOME": str(home), "YANPAN_DATABASE_URL": ""}
        self._processes = []
        self._token = None

    def start(self, *arguments, stderr=subprocess.PIPE):
        process = subprocess.Popen(
            [sys.executable, MANAGE, *map(str, arguments)],
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            # A test run in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self._processes.append(process)
        return process

    def run(self, *arguments):
        process = self.start(*arguments)
        out, err = process.communicate(timeout=120)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, *arguments):
        done = self.run(*arguments, "--format", "json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def serve(self, *options):
        """Also sets `url`, and `link`, which signs the first administrator in."""
        process = self.start("serve", "--port", "0", *options, stderr=None)
        printed = "".join(process.stdout.readline() for _ in range(3))
        self.link = re.search(r"http://\S+/sign-in/\S+", printed)[0]
        self.url = self.link.partition("/sign-in")[0]
        return process

    def api(self, path, method="GET"):
        self._token = self._token or self.run("create_token").stdout.strip()
        headers = {"Authorization": f"Bearer {self._token}"}
        request = urllib.request.Request(f"{self.url}/api{path}", headers=headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self._processes:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdout, process.stderr)):
                pipe.close()
