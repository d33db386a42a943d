"""Finding the model servers that run on this machine."""

import json
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from swarmdesk.core.settings import Settings

MODEL_SERVERS = (
    "Ollama=http://127.0.0.1:11434/v1,"
    "LM Studio=http://127.0.0.1:1234/v1,"
    "llama.cpp=http://127.0.0.1:8080/v1"
)
_PROBE_SECONDS = 1.0
_LONGEST_LIST = 1_000_000


def running_models(settings: Settings) -> list[tuple[str, str, str]]:
    """The server's name, its URL and the model, for all that SWARMDESK_MODEL_SERVERS offer."""
    listed = settings.get("SWARMDESK_MODEL_SERVERS") or MODEL_SERVERS
    servers = re.findall(r"\s*(?:([^,=]+)=)?\s*(https?://[^,\s]+)", listed)
    with ThreadPoolExecutor() as pool:
        offers = list(pool.map(_models_at, [url for _, url in servers]))
    running = []
    for (name, url), models in zip(servers, offers, strict=True):
        running += [(name or url, url, model) for model in models]
    return running


def _models_at(url: str) -> list[str]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{url.rstrip('/')}/models", timeout=_PROBE_SECONDS) as reply:
            names = [str(each["id"]) for each in json.loads(reply.read(_LONGEST_LIST))["data"]]
    except (OSError, HTTPException, ValueError, KeyError, TypeError):
        return []  # Nothing listens there, or something that serves no models.
    return [name for name in names if "embed" not in name.lower() and name.isprintable()]
