import random

import pytest

from tests.faults.work import Work
from tests.support.postgres import new_database
from tests.support.product import prepared_product


@pytest.fixture
def long(request):
    return request.config.getoption("--long")


@pytest.fixture
def chance(request):
    return random.Random(request.config.getoption("--seed"))


@pytest.fixture
def work(product, target, server):
    return Work(product, target, server)


@pytest.fixture(scope="session")
def prepared_database(postgres, tmp_path_factory):
    with prepared_product(tmp_path_factory.mktemp("prepared"), postgres.url) as product:
        yield product.database_url


@pytest.fixture
def machines(new_product, postgres, prepared_database):
    """Makes installations that share a database and the secret key, and nothing else."""
    with new_database(postgres.url, copy_of=prepared_database) as url:

        def make():
            machine = new_product(url)
            machine.env["YANPAN_SECRET_KEY"] = "a secret that the machines of one test share"
            return machine

        yield make
