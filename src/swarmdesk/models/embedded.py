"""The embedded model: llama.cpp in this process, with weights from a file or the hub."""

import importlib.util
import os
import secrets
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from swarmdesk.core import framework
from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.models.spec import ModelSpec

# Trained for tool calls, with no slow thinking phase, and at 4 bits it fits an 8 GB laptop.
DEFAULT_REPO = "unsloth/Qwen3-4B-Instruct-2507-GGUF"
DEFAULT_SIZE = "2.5 GB"
_PREFERRED_QUANTISATIONS = ("q4_k_m", "q4_k_s", "q4_0", "q5_k_m", "q8_0")

_servers: dict[tuple[str, int], tuple[Any, str]] = {}
_lock = threading.Lock()


def serve(settings: Settings, spec: ModelSpec) -> tuple[str, str]:
    """Load the model, once for the process. Gives the URL and key of its loopback server."""
    with _lock:
        if (spec.name, spec.window) not in _servers:
            _ensure_installed()
            _servers[spec.name, spec.window] = _start(settings, weights(settings, spec.name), spec)
        server, key = _servers[spec.name, spec.window]
        return f"{server.listening_address}/v1", key


def weights(settings: Settings, name: str) -> Path:
    """The GGUF file that `local`, `local/HUB_REPO` or `local/FILE.gguf` means."""
    wanted = name.removeprefix("local").removeprefix("/") or DEFAULT_REPO
    if not wanted.lower().endswith(".gguf"):
        return _from_hub(settings, wanted)
    places = [
        folder / Path(wanted).expanduser()
        for folder in (Path.cwd(), settings.config_folder, Path("/"))
    ]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise UsageError(f"There is no file {wanted}. Correct the path in DEFAULT_MODEL.")
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise UsageError(f"{path} is not a GGUF model. Download it again.")
    return path


def choose_file(files: list[str]) -> str | None:
    """The best of a repository's GGUF files that is whole by itself."""
    whole = [f for f in files if f.endswith(".gguf") and "mmproj" not in f and "-of-0" not in f]
    for quantisation in _PREFERRED_QUANTISATIONS:
        for file in whole:
            if quantisation in file.lower():
                return file
    return whole[0] if whole else None


def _from_hub(settings: Settings, repo: str) -> Path:
    folder = settings.home / "models" / repo.replace("/", "--")
    if name := choose_file([str(path.relative_to(folder)) for path in folder.rglob("*.gguf")]):
        return folder / name
    framework.quieten()
    import huggingface_hub

    try:
        name = choose_file(huggingface_hub.list_repo_files(repo))
        if name is not None:
            print(f"Downloading {name} from huggingface.co/{repo} to {folder}", file=sys.stderr)
            return Path(huggingface_hub.hf_hub_download(repo, name, local_dir=folder))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        cause = (str(error).splitlines() or [type(error).__name__])[0]
        raise UsageError(
            f"Cannot download {repo} from huggingface.co ({cause}). "
            "Check the name and the network, or set DEFAULT_MODEL=local/FILE.gguf."
        ) from error
    raise UsageError(f"{repo} has no GGUF file. Choose a repository whose name ends in -GGUF.")


def _ensure_installed() -> None:
    if importlib.util.find_spec("xllamacpp") is None and (
        launcher := os.environ.get("SWARMDESK_LAUNCHER")
    ):
        subprocess.run([sys.executable, launcher, "--install", "local"], check=False)
        importlib.invalidate_caches()
    if importlib.util.find_spec("xllamacpp") is None:
        raise UsageError(
            "The embedded model needs the `local` extra. "
            "Start with `python3 run.py`, or in a clone run `pip install '.[local]'`."
        )


def _start(settings: Settings, path: Path, spec: ModelSpec) -> tuple[Any, str]:
    import xllamacpp

    key = secrets.token_urlsafe(24)
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(path)
    parameters.n_ctx = spec.window
    parameters.n_parallel = 1
    parameters.use_jinja = True
    parameters.offline = True
    parameters.verbosity = 0
    parameters.hostnames = ["127.0.0.1"]
    parameters.api_keys = [key]
    parameters.ui = False
    threads = settings.get("LLAMA_ARG_THREADS") or ""
    if threads.isdecimal():
        parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = int(threads)
    if template := settings.get("SWARMDESK_CHAT_TEMPLATE"):
        parameters.chat_template = read_text(settings.config_folder / template)
    try:
        return xllamacpp.Server(parameters), key
    except RuntimeError as error:
        raise UsageError(
            f"Cannot load {path} ({error}). Try a smaller or another model."
        ) from error
