"""Texts as vectors, from a small model that runs on this machine."""

import contextlib
import hashlib
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from swarmdesk.core import framework
from swarmdesk.core.errors import SwarmdeskError
from swarmdesk.core.text import one_line

Vectors = NDArray[np.float32]

_FILES = ("tokenizer.json", "onnx/model.onnx")
_LONGEST_TEXT = 128
_BATCH = 16
_RETRY_SECONDS = 600
_lock = threading.Lock()
_models: dict[str, "Embedder"] = {}
_failures: dict[str, tuple[float, str]] = {}

logger = logging.getLogger(__name__)


class NoModelError(SwarmdeskError):
    """The model cannot be downloaded or run."""


class Embedder:
    """A loaded ONNX model and its tokenizer."""

    def __init__(self, tokenizer: Path, model: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_truncation(_LONGEST_TEXT)
        self._tokenizer.enable_padding()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._identity = f"{model.resolve()} {model.stat().st_size} {_LONGEST_TEXT}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of length 1 for each text."""
        encoded = self._tokenizer.encode_batch(list(texts))
        mask = np.array([each.attention_mask for each in encoded], np.int64)
        given = {
            "input_ids": np.array([each.ids for each in encoded], np.int64),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        summed = (tokens * mask[:, :, None]).sum(axis=1)
        return np.asarray(summed / np.linalg.norm(summed, axis=1, keepdims=True), np.float32)

    def embed_cached(
        self, texts: Sequence[str], cache: Path, on_batch: Callable[[int], None]
    ) -> Vectors:
        """As `embed`, but no text twice. `on_batch` is told how many are left, and may raise."""
        keys = [hashlib.sha256(f"{self._identity} {text}".encode()).digest() for text in texts]
        with contextlib.closing(_open(cache)) as store:
            known: dict[bytes, bytes] = {}
            for key in keys:
                known.update(store.execute("SELECT * FROM vectors WHERE key = ?", [key]))
            missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
            # Texts of like length waste the least on padding.
            order = sorted(missing, key=lambda key: len(missing[key]))
            for start in range(0, len(order), _BATCH):
                on_batch(len(order) - start)
                batch = order[start : start + _BATCH]
                vectors = self.embed([missing[key] for key in batch])
                new = {key: row.tobytes() for key, row in zip(batch, vectors, strict=True)}
                known |= new
                with contextlib.suppress(sqlite3.Error), store:  # It is only a cache.
                    store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", new.items())
        joined = np.frombuffer(b"".join(known[key] for key in keys), np.float32)
        return joined.reshape(len(keys), -1)


def load(name: str, announce: Callable[[str], None]) -> Embedder:
    """The model in a folder, or in a repository of the hub, from which it is downloaded once."""
    with _lock:
        if name in _models:
            return _models[name]
        failed, cause = _failures.get(name, (-_RETRY_SECONDS, ""))
        if not cause or time.monotonic() - failed > _RETRY_SECONDS:
            try:
                _models[name] = Embedder(*(_fetch(name, file, announce) for file in _FILES))
                return _models[name]
            except Exception as error:  # The hub, the runtime and the tokenizer have their own.
                logger.debug("The search model is not to be had.", exc_info=error)
                cause = one_line(str(error) or type(error).__name__, 160)
                _failures[name] = time.monotonic(), cause
        raise NoModelError(cause)


def _fetch(name: str, file: str, announce: Callable[[str], None]) -> Path:
    folder = Path(name).expanduser()
    if folder.is_absolute():
        if not (folder / file).is_file():
            raise NoModelError(f"{folder} holds no {file}")
        return folder / file
    framework.quieten()
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(name, file)
    if isinstance(cached, str):
        return Path(cached)
    # A download retries for half a minute where the hub is out of reach, and this asks only once.
    huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, file), timeout=10)
    announce(f"Downloading {file} of huggingface.co/{name}, once, to search tools by meaning.")
    return Path(huggingface_hub.hf_hub_download(name, file))


def _open(cache: Path) -> sqlite3.Connection:
    def connect(place: Path | str) -> sqlite3.Connection:
        store = sqlite3.connect(place)
        try:
            store.execute("PRAGMA synchronous = OFF")
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        except sqlite3.Error:
            store.close()
            raise
        return store

    try:
        cache.parent.mkdir(parents=True, exist_ok=True)
        return connect(cache)
    except (OSError, sqlite3.Error) as error:
        if type(error) is sqlite3.DatabaseError:  # Damaged, as against busy or unwritable.
            cache.unlink(missing_ok=True)
        return connect(":memory:")
