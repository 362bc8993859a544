"""Who may read a state and its backups."""

import os
import stat

import pytest

import streamnb
from streamnb.consumers.state.shard import Shard
from streamnb.consumers.state.state_dir import StateDir


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize(
    ("existing", "folder", "checkpoint"), [(None, 0o700, 0o600), (0o750, 0o750, 0o640), (0o755, 0o755, 0o644)]
)
def test_only_the_owner_reads_them_unless_the_directory_allows_more(cli, tmp_path, existing, folder, checkpoint):
    store = StateDir(tmp_path / "state")
    if existing:
        store.path.mkdir(existing)
    with store.locked():
        store.save(0, Shard(streamnb.NaiveBayes(), {}).to_bytes())
    cli("export", "--state-dir", "state", "--checkpoint", "backup")
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (store.path, *store.files(), tmp_path / "backup")]
    assert modes == [folder, checkpoint, 0o600]
