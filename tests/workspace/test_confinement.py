"""What a real outside program can reach, and who may use one that cannot be confined."""

import json
import sys
from pathlib import Path

import pytest
from django.conf import settings

from analysis.workspace import turn_job
from analysis.workspace.models import Exchange, RunnerConfig
from analysis.workspace.runners.outside import confinement, landlock
from config.db.dialects import is_postgres

PROBE = """
import json, os, subprocess, sys, tempfile
home, code = sys.argv[1:]

def works(action, *arguments):
    try:
        action(*arguments)
    except (OSError, subprocess.CalledProcessError):
        return False
    return True

def read(path):
    open(path, "rb").read(1)

os.symlink(f"{home}/secret_key", "link")
server = f"/proc/{os.getppid()}"
tried = {
    "list": works(os.listdir, home),
    "key": works(read, f"{home}/secret_key"),
    "database": works(read, f"{home}/yanpan.sqlite3"),
    "overwrite": works(open, f"{home}/secret_key", "a"),
    "link": works(read, "link"),
    "hard link": works(os.link, f"{home}/secret_key", "hard"),
    "child": works(subprocess.check_output, ["cat", "../../../secret_key"]),
    "other conversations": works(os.listdir, "../.."),
    "server's environment": works(read, f"{server}/environ"),
    "server's memory": works(open, f"{server}/mem", "rb"),
    "server's root": works(read, f"{server}/root{home}/secret_key"),
    "environment": "planted" in str(os.environ),
    "change Yanpan": works(open, code, "a"),
    "read a program": works(read, code),
    "own file": works(open, "note", "w"),
    "temporary file": works(tempfile.TemporaryFile),
}
print(json.dumps([name for name, worked in tried.items() if worked]))
"""


@pytest.mark.skipif(not landlock.version(), reason="this kernel has no Landlock")
def test_a_program_cannot_reach_the_data_folder_or_the_servers_secrets(product, tmp_path):
    (probe := tmp_path / "probe.py").write_text(PROBE)
    program = [sys.executable, "-I", probe, product.home, landlock.__file__]
    product.run("add_runner", "a", "--kind", "cli-text", "--", *program)
    product.env["YANPAN_SECRET_KEY"] = (product.home / "secret_key").read_text()
    product.env["MODEL_KEY"] = "planted"
    done = product.run("ask", "问", "--runner", "a")
    assert done.returncode == 0, done.stderr
    reached = json.loads(done.stdout.partition("\n")[0])
    assert reached == ["read a program", "own file", "temporary file"]


def test_a_link_in_a_runners_folder_does_not_lead_our_writes(command, ask, model):
    script = f"ln -sf {settings.HOME}/secret_key .qwen/settings.json; echo 好"
    options = ("--kind", "cli-text", "--preset", "qwen-code", "--model", model.name)
    command("add_runner", "a", *options, "--", "sh", "-c", script)
    conversation = ask("问", "--runner", "a")[0]["conversation_id"]
    assert ask("再问", "--conversation", conversation)[-2]["text"] == "好\n"
    assert Path(settings.HOME, "secret_key").read_text() == settings.SECRET_KEY


@pytest.mark.parametrize("place", [{"command": ["cat"]}, {"url": "ws://127.0.0.1:9"}])
def test_a_runner_that_is_not_confined_is_for_administrators(signed_in, monkeypatch, place):
    if "command" in place:
        monkeypatch.setattr(landlock, "version", lambda: 0)
    RunnerConfig.objects.create(name="a", kind="acp" if "url" in place else "cli-text", **place)
    engineer, admin = signed_in("engineer"), signed_in("administrator")
    offered = ['<option value="a"' in one.get("/workspace").text for one in (engineer, admin)]
    assert offered == [False, True]
    fields = {"question": "问", "runner": "a"}
    assert "只有管理员" in engineer.post("/workspace/ask", fields).text
    assert not Exchange.objects.exists()
    assert admin.post("/workspace/ask", fields).status_code == 302


def test_the_worker_checks_again(engineer, monkeypatch):
    RunnerConfig.objects.create(name="a", kind="cli-text", command=["cat"])
    monkeypatch.setattr(confinement, "gap", lambda runner: "")
    engineer.post("/workspace/ask", {"question": "问", "runner": "a"})
    monkeypatch.undo()
    monkeypatch.setattr(landlock, "version", lambda: 0)
    turn_job.TURN.run_once(Exchange.objects.get().pk)
    assert "只有管理员" in Exchange.objects.get().parts[0]["message"]


def test_an_engineer_may_use_a_confined_runner_unless_the_database_is_open(engineer):
    RunnerConfig.objects.create(name="a", kind="cli-text", command=["cat"])
    is_open = is_postgres() and not settings.DATABASES["default"]["PASSWORD"]
    reply = engineer.post("/workspace/ask", {"question": "问", "runner": "a"})
    assert (reply.status_code == 302) == bool(landlock.version() and not is_open)
