import io
import json
from pathlib import Path

import factory
import pytest
from django.contrib.auth.models import User

from campaigns.ingest.importer import import_file
from campaigns.ingest.options import ImportOptions
from config.accounts.roles import Role, assign_role
from modelconfigs.models import ModelConfig

PASSWORD = "a long test password"
KEY = "sk-planted-0123456789abcdef"
SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


class UserFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = User
        skip_postgeneration_save = True

    username = factory.Sequence(lambda n: f"user{n}")
    password = factory.django.Password(PASSWORD)

    @factory.post_generation
    def role(self, create, role):
        if role:
            assign_role(self, Role(role))


class ModelConfigFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = ModelConfig
        skip_postgeneration_save = True

    name = factory.Sequence(lambda n: f"model{n}")
    base_url = "http://127.0.0.1:9/v1"
    model = "chat-1"

    @factory.post_generation
    def api_key(self, create, key):
        self.set_key(KEY if key is None else key)
        if create:
            self.save()


def run(status="passed", *, ask="退款多久到？", answer="三个工作日内。", **fields):
    """A run in the native format."""
    messages = [{"role": "user", "content": ask}, {"role": "assistant", "content": answer}]
    return {"status": status, "scenario": "退款", "messages": messages, **fields}


def json_lines(runs):
    return "".join(json.dumps(run, ensure_ascii=False) + "\n" for run in runs).encode()


def imported(content, name="售后客服", analysis_model=None, **options):
    """A campaign from a list of runs, or from a file's bytes."""
    data = content if isinstance(content, bytes) else json_lines(content)
    return import_file(
        io.BytesIO(data),
        filename="results",
        name=name,
        analysis_model=analysis_model,
        options=ImportOptions(**options),
    )


def runs_in(content, **options):
    """The stored runs of a file. Anything but bytes is written as a JSON document."""
    data = content if isinstance(content, bytes) else json.dumps(content, indent=2).encode()
    return list(imported(data, **options).runs.order_by("number"))


def support_runs():
    """Three scenarios: one with two kinds of failure, one with an error, one with neither."""
    return [
        *[
            run("failed", reason="承诺了到账日期", answer="明天一定到。", case=f"c{n}")
            for n in range(4)
        ],
        run("failed", reason="政策答错", answer="不能退。"),
        run(),
        run("errored", scenario="物流", reason="HTTP 502"),
        run(scenario="物流"),
        run(scenario="发票"),
    ]


def shared_file(name):
    if not (SHARED_DATA / name).exists():
        pytest.skip("the public result files are not beside this checkout")
    return SHARED_DATA / name
