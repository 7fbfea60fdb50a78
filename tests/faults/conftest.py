import random

import pytest

from tests.faults.work import Work
from tests.support.postgres import new_database


@pytest.fixture
def long(request):
    return request.config.getoption("--long")


@pytest.fixture
def chance(request):
    return random.Random(request.config.getoption("--seed"))


@pytest.fixture
def work(product, target, server):
    return Work(product, target, server)


@pytest.fixture
def machines(new_product, postgres):
    """Makes installations that share a database and the secret key, and nothing else."""
    with new_database(postgres.url) as url:

        def make():
            machine = new_product(url)
            machine.env["YANPAN_SECRET_KEY"] = "a secret that the machines of one test share"
            return machine

        yield make
