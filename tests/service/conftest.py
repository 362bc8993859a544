import pytest

from tests.service.server import Server


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(model=None, **options):
        servers.append(Server(tmp_path, model, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
