"""The vectors that a release stored with waiting events are learnt as they were stored."""

import shutil

import pytest

from tests.meaning.conftest import batches as batches
from tests.meaning.conftest import downloaded as downloaded
from tests.service.server import Server
from tests.upgrades import encoded
from tests.upgrades.releases import assert_includes, each_saved, read_json


@each_saved("serve-encoder/state.zip")
@pytest.mark.parametrize("source", ["state", "state with no store", "backup"])
def test_late_labels_find_their_vectors(folder, source, tmp_path, batches):
    options = encoded.OPTIONS
    if source == "backup":
        options = options | {"load": folder / "served.backup"}
    else:
        shutil.unpack_archive(folder / "state.zip", tmp_path / "state")
    if source == "state with no store":
        shutil.rmtree(tmp_path / "state" / "waiting-0")
    expected = read_json(folder / "seen.json")
    server = Server(tmp_path, encoded.model(), **options)
    try:
        server.wait(410)
        assert_includes(encoded.go_on(server), expected)
    finally:
        server.kill()
    assert batches == []
