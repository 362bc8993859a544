"""A sentence model at work: ONNX Runtime and a tokenizer, on batches of texts."""

import collections
import functools
import hashlib
import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._errors import printable, quote
from .files import Usage, digest_of, folder_of, needed_files, usage_of

# An event is mostly predicted and then learnt, and `compare` gives a batch of rows to each model in turn.
_REMEMBERED = 4096
_TOKENS_AT_ONCE = 512  # more are no quicker, since they leave the processor's cache
_PADDING_A_RUN = 12  # a run of the graph costs as much as this many tokens more
_MOST_THREADS = 4
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_POOLED = "sentence_embedding"
_POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}
_OFFLINE = (
    "With no network, fetch a model elsewhere with `hf download NAME --local-dir FOLDER`, "
    "and give that folder as the model (--embed-model FOLDER)"
)


def open_encoder(model: str, revision: str | None) -> tuple["Encoder", str, str | None]:
    """Also its name and revision, by which to find it again. Raises `ImportError` or `ValueError`."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import huggingface_hub  # noqa: F401
        import onnxruntime  # noqa: F401
        from tokenizers import Truncation  # noqa: F401
    except ImportError as error:
        raise ImportError(f"embedding needs an extra: pip install 'streamnb[embed]' ({error})") from None
    try:
        folder, revision = folder_of(model, revision)
        files = tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in needed_files(folder))
        return _shared(files, usage_of(folder)), model if revision else str(folder), revision
    except Exception as error:  # the three libraries have no common kind of error
        cause = printable(" ".join(str(error).split())[:400].rstrip("."))
        raise ValueError(f"cannot get the encoder {quote(model)}: {cause}. {_OFFLINE}") from None


@functools.lru_cache(maxsize=2)
def _shared(files: tuple[tuple[Path, int, int], ...], usage: Usage) -> "Encoder":
    """One for all the models of a process, for as long as its files stay as they are."""
    return Encoder([path for path, _, _ in files], usage)


class Encoder:
    """Gives vectors of unit length. Any thread may call it."""

    def __init__(self, files: list[Path], usage: Usage) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self.digest, self._usage = digest_of(files, usage), usage
        tokenizer = Tokenizer.from_file(files[0])
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=usage.limit)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        options.intra_op_num_threads = min(cores, _MOST_THREADS)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads must rest
        self._session = onnxruntime.InferenceSession(files[1], options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = _POOLED if _POOLED in outputs else outputs[0]
        if self._output != _POOLED and usage.pooling not in _POOLINGS:
            raise ValueError(f"it pools by {usage.pooling}, so its graph must have the output {_POOLED}")
        if unknown := [name for name in self._inputs if name not in (*_INPUTS, "position_ids")]:
            raise ValueError(f"its graph takes {quote(unknown[0])}, which a sentence model does not")
        self._recent: collections.OrderedDict[bytes, Array] = collections.OrderedDict()
        self._lock = threading.Lock()
        self._run([self._tokens("A first text, to see that it works.")])

    def encode(self, texts: Sequence[str]) -> list[Array]:
        """They are read-only, since equal texts share one."""
        encoded = [text.encode(errors="replace") for text in texts]  # a tokenizer refuses half a surrogate pair
        keys = [hashlib.blake2b(data, digest_size=16).digest() for data in encoded]
        with self._lock:
            vectors = {key: self._recent[key] for key in keys if key in self._recent}
        new = {key: data for key, data in zip(keys, encoded, strict=True) if key not in vectors}
        tokens = {key: self._tokens(data.decode()) for key, data in new.items()}
        for run in _runs({key: len(ids) for key, ids in tokens.items()}):
            vectors.update(zip(run, self._run([tokens[key] for key in run]), strict=True))
        with self._lock:
            for key, vector in vectors.items():
                self._recent[key] = vector
                self._recent.move_to_end(key)
            while len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
        return [vectors[key] for key in keys]

    def _tokens(self, text: str) -> list[int]:
        text = self._usage.prompt + text.strip()
        ids: list[int] = self._tokenizer.encode(text.lower() if self._usage.lowers else text).ids
        return ids or [0]

    def _run(self, texts: list[list[int]]) -> list[Array]:
        lengths = np.array([len(ids) for ids in texts])
        positions = np.tile(np.arange(lengths.max(), dtype=np.int64), (len(texts), 1))
        mask, ids = positions < lengths[:, None], np.zeros_like(positions)
        ids[mask] = list(itertools.chain.from_iterable(texts))
        inputs = dict(zip(_INPUTS, (ids, mask.astype(np.int64), 0 * ids), strict=True), position_ids=positions)
        [output] = self._session.run([self._output], {name: inputs[name] for name in self._inputs})
        if self._output != _POOLED:
            if output.shape[:-1] != ids.shape:
                raise ValueError("its graph gives no vector for each token, so it is no sentence model")
            output = [_POOLINGS[self._usage.pooling](row[:n]) for row, n in zip(output, lengths, strict=True)]
        return [_unit(vector) for vector in output]


def _unit(vector: Any) -> Array:
    unit: Array = vector.astype(np.float32)
    unit /= np.linalg.norm(unit) or 1.0
    unit.flags.writeable = False
    return unit


def _runs(lengths: dict[bytes, int]) -> Iterator[list[bytes]]:
    """Texts of about one length go together, since each is padded to the longest."""
    run: list[bytes] = []
    tokens = 0
    for key in sorted(lengths, key=lengths.__getitem__):
        padded = lengths[key] * len(run)
        if run and (padded - tokens > _PADDING_A_RUN or padded + lengths[key] > _TOKENS_AT_ONCE):
            yield run
            run, tokens = [], 0
        run.append(key)
        tokens += lengths[key]
    if run:
        yield run
