"""Ollama's window is 4,096 tokens on most machines, and it drops what does not fit in silence."""

import httpx

from swarmdesk.models.over_http import Endpoint
from swarmdesk.models.spec import ModelSpec

SERVER_ID = "fp_ollama"


async def window_warning(endpoint: Endpoint, spec: ModelSpec) -> str | None:
    """What to tell the user if the loaded model has less room than we count on.

    A request through its OpenAI-style API cannot ask for more.
    """
    url = f"{(spec.base_url or '').removesuffix('/v1')}/api/ps"
    try:
        running = await endpoint.http.get(url, headers=endpoint.headers, timeout=5)
        windows = {each["name"]: int(each["context_length"]) for each in running.json()["models"]}
    except (httpx.HTTPError, ValueError, LookupError, TypeError):
        return None  # An older version, or a proxy in front of it.
    window = windows.get(spec.name) or windows.get(f"{spec.name}:latest")
    if not window or window >= spec.window:
        return None
    return (
        f"Ollama gives {spec.name} only {window:,} tokens, and drops the rest of the conversation "
        f"without a word. Restart it with OLLAMA_CONTEXT_LENGTH={spec.window}, or use "
        f"DEFAULT_MODEL=ollama_chat/{spec.name}, which asks for enough."
    )
