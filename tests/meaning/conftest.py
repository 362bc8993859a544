"""These tests use the real encoder, on few texts."""

import json
from pathlib import Path

import pytest

import streamnb
from streamnb._meaning import encoder
from streamnb._meaning.files import folder_of
from tests.conftest import unavailable
from tests.service.conftest import serve as serve
from tests.simulation.conftest import folder as folder

MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="session", autouse=True)
def downloaded():
    try:
        streamnb.Embed(["text"], MODEL)
    except (ValueError, ImportError) as error:
        unavailable(str(error))
    return folder_of(MODEL, None)[0]


@pytest.fixture
def copy(downloaded, tmp_path):
    """Makes a folder with the model, and with these JSON files in it."""

    def make(files=(), name="encoder"):
        target = tmp_path / name
        contents = {str(p.relative_to(downloaded)): p for p in downloaded.rglob("*") if p.is_file()} | dict(files)
        for file, content in contents.items():
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                (target / file).symlink_to(content)
            elif content is not None:
                (target / file).write_text(json.dumps(content))
        return target

    return make


@pytest.fixture
def batches(monkeypatch):
    """The texts of each call of the encoder."""
    calls, encode = [], encoder.Encoder.encode
    monkeypatch.setattr(encoder.Encoder, "encode", lambda self, texts: calls.append(texts) or encode(self, texts))
    return calls
