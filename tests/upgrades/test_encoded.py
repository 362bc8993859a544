"""The vectors that a release stored with waiting events are learnt as they were stored."""

from tests.meaning.conftest import batches as batches
from tests.meaning.conftest import downloaded as downloaded
from tests.service.server import Server
from tests.upgrades import encoded
from tests.upgrades.releases import assert_includes, each_saved, each_source, read_json, restore


@each_saved("serve-encoder/state.zip")
@each_source
def test_late_labels_find_their_vectors(folder, source, tmp_path, batches):
    options = encoded.OPTIONS | restore(folder, source, tmp_path)
    expected = read_json(folder / "seen.json")
    server = Server(tmp_path, encoded.model(), **options)
    try:
        server.wait(410)
        assert_includes(encoded.go_on(server), expected)
    finally:
        server.kill()
    assert batches == []
