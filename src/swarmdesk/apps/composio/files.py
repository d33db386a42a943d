"""Files on their way to an action and back, which go through Composio's storage."""

import base64

from swarmdesk.apps.composio.client import App, Json
from swarmdesk.core.errors import ToolError

MOST_BYTES_IN = 50_000_000


def upload(app: App, slug: str, name: str, mimetype: str, data: bytes) -> Json:
    """Store a file, and give the argument that stands for it."""
    import httpx

    place = app.gateway.upload_place(slug, name, mimetype, data)
    on_azure = (place.get("metadata") or {}).get("storage_backend") == "azure_blob_storage"
    try:
        httpx.put(
            _storage_url(app, place.get("new_presigned_url") or place.get("newPresignedUrl")),
            content=data,
            # The type is part of what the link was signed for.
            headers={"content-type": mimetype}
            | ({"x-ms-blob-type": "BlockBlob"} if on_azure else {}),
            timeout=_timeout(app),
        ).raise_for_status()
    except httpx.HTTPError as error:
        # The error's own text holds the signed link.
        cause = type(error).__name__
        raise ToolError(f"{name} could not be uploaded ({cause}), so nothing was sent.") from None
    return {"name": name, "mimetype": mimetype, "s3key": place["key"]}


def download(app: App, reply: Json) -> bytes:
    """The file that an action answered with."""
    import httpx

    inline = reply.get("data")
    if isinstance(inline, str):
        return base64.urlsafe_b64decode(inline + "==")
    file, data = reply.get("file"), bytearray()
    url = _storage_url(app, file.get("s3url") if isinstance(file, dict) else None)
    try:
        with httpx.stream("GET", url, timeout=_timeout(app)) as response:
            for chunk in response.raise_for_status().iter_bytes():
                data += chunk
                if len(data) > MOST_BYTES_IN:
                    raise ToolError(f"The attachment is over {MOST_BYTES_IN // 10**6} MB.")
    except httpx.HTTPError as error:
        raise ToolError(f"The download failed ({type(error).__name__}). Try again.") from None
    return bytes(data)


def _storage_url(app: App, url: object) -> str:
    # Plain HTTP is for a Composio that was itself set up that way, such as a stand-in.
    plain = (app.gateway.settings.get("COMPOSIO_BASE_URL") or "").startswith("http://")
    schemes = ("https://", "http://") if plain else ("https://",)
    if not isinstance(url, str) or not url.startswith(schemes):
        raise ToolError("Composio gave no usable link for the file. Try again later.")
    return url


def _timeout(app: App) -> float:
    return app.gateway.settings.number("SWARMDESK_APP_TIMEOUT")
