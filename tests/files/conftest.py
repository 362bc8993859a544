import pytest

from streamnb.consumers.errors import Rejected
from streamnb.consumers.files.format import FileFormat
from streamnb.consumers.files.rows import read_batches


@pytest.fixture
def read(tmp_path):
    """A file's events; or with `lines`, the cause of each rejected line."""

    def read(content, lines=False, **options):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        usual = {"special": ["label"], "required": {"label": "--label"}, "label": "label"}
        records = [
            record for batch in read_batches(str(path), FileFormat(**usual | options)) for record in batch.records
        ]
        if lines:
            return {record.offset: record.value.cause for record in records if isinstance(record.value, Rejected)}
        return [record.value for record in records]

    return read
