"""Every test here runs against a real Apache Kafka broker, most on both clients."""

import contextlib
import os

import pytest

from tests.broker.cluster import Job
from tests.conftest import unavailable
from tools.broker import Broker
from tools.java import MissingTools


@pytest.fixture(scope="session")
def broker():
    """A broker that tests may kill and restart."""
    try:
        local = Broker(secure=True, short_lived=True)
    except MissingTools as error:
        unavailable(str(error))
    with local:
        yield local


@pytest.fixture(scope="session")
def servers(request):
    return os.environ.get("STREAMNB_TEST_KAFKA") or request.getfixturevalue("broker").address


@pytest.fixture(params=["kafka-python", "confluent"])
def client(request):
    return request.param


@pytest.fixture
def job(servers, client, tmp_path):
    with contextlib.closing(Job(servers, client, tmp_path)) as made:
        yield made


@pytest.fixture
def local_job(broker, client, tmp_path):
    with contextlib.closing(Job(broker.address, client, tmp_path)) as made:
        yield made
