"""A sentence model's files: where they are, and what they say of how to use it."""

import contextlib
import functools
import hashlib
import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import quote

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_WANTED = ["*config*.json", "modules.json", "tokenizer.json", *(f"{graph}*" for graph in _GRAPHS)]
_POOLINGS = {
    "cls_token": "cls",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # the same, once the vector has unit length
    "max_tokens": "max",
}
_USUAL_LIMIT = 512


class Usage(NamedTuple):
    limit: int  # in tokens
    pooling: str  # mean, cls, max, lasttoken, or else a description of steps that only the graph can take
    prompt: str
    lowers: bool


def folder_of(model: str, revision: str | None) -> tuple[Path, str | None]:
    """The folder, and the revision if it is in the hub's cache. What is there already needs no network."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder.absolute(), None
    if model.startswith((".", "/", "~")) or model.count("/") > 1 or folder.exists():
        raise ValueError("there is no such folder")
    from huggingface_hub import errors, get_cached_repo_tree, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    fetch = functools.partial(snapshot_download, model, revision=revision, allow_patterns=_WANTED)
    try:
        get_cached_repo_tree(model, revision=revision)  # only by this list can it tell that no file is missing
        folder = Path(fetch(local_files_only=True))
    except (errors.CachedRepoTreeNotFoundError, errors.LocalEntryNotFoundError):
        with contextlib.nullcontext() if sys.stderr.isatty() else disable_progress_bars():
            folder = Path(fetch())
    return folder, folder.name


def needed_files(folder: Path) -> list[Path]:
    """The tokenizer, the graph, and any weights beside it."""
    graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
    if graph is None or not (folder / "tokenizer.json").is_file():
        lacking = "tokenizer.json" if graph else " or ".join(_GRAPHS)
        raise ValueError(f"it has no {lacking}: it must be a sentence model that is exported to ONNX")
    return [folder / "tokenizer.json", graph, *sorted(graph.parent.glob("model.onnx?data"))]


def digest_of(files: list[Path], usage: Usage) -> str:
    """Of all that decides a vector, and not of where it is kept."""
    whole = hashlib.sha256(json.dumps(usage).encode())
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def usage_of(folder: Path) -> Usage:
    """As sentence-transformers reads these files. For a model with no pooling of its own, it takes the mean."""
    sentence, prompts = (
        _json(folder, "sentence_bert_config.json"),
        _json(folder, "config_sentence_transformers.json"),
    )
    prompt = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"), "")
    limit = int(sentence.get("max_seq_length") or _token_limit(folder))
    return Usage(limit, _pooling(folder), prompt, bool(sentence.get("do_lower_case")))


def _token_limit(folder: Path) -> int:
    positions = _json(folder, "config.json").get("max_position_embeddings")
    stated = _json(folder, "tokenizer_config.json").get("model_max_length") or 1e30  # which is how they say none
    if stated <= (positions or 1e6):
        return int(stated)
    if positions:
        return int(positions - positions % 8)  # RoBERTa has two positions that no token may use
    return int((_json(folder, "tokenizer.json").get("truncation") or {}).get("max_length", _USUAL_LIMIT))


def _pooling(folder: Path) -> str:
    modules = {module["type"].rpartition(".")[2]: module["path"] for module in _json(folder, "modules.json")}
    name = f"{modules.get('Pooling', '1_Pooling')}/config.json"
    if "Pooling" in modules and not (folder / name).is_file():
        raise ValueError(f"it lacks {quote(name)}, which its modules.json names")
    config = _json(folder, name)
    flags = [key.removeprefix("pooling_mode_") for key, is_on in config.items() if is_on is True]
    modes = config.get("pooling_mode") or [flag for flag in flags if flag not in config] or "mean"
    steps = [_POOLINGS.get(mode, mode) for mode in ([modes] if isinstance(modes, str) else modes)]
    return " and ".join([*steps, *sorted(modules.keys() - {"Transformer", "Pooling", "Normalize"})])


def _json(folder: Path, name: str) -> Any:
    try:
        return json.loads((folder / name).read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ValueError(f"its {name} is not JSON ({error})") from None
