import json

import pytest

from tests.support.factories import UserFactory


@pytest.fixture
def ask(command):
    """The events of one turn."""
    UserFactory(role="administrator")

    def asked(question, *options):
        return [
            json.loads(line)
            for line in command("ask", question, "--format", "jsonl", *options).splitlines()
        ]

    return asked
