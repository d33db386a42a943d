"""A provider's fault as a sentence with a next step, and as a kind that says what to do about it."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx
import openai

from swarmdesk.core.errors import ModelError
from swarmdesk.core.network import parse_retry_after
from swarmdesk.core.settings import Settings
from swarmdesk.models.spec import ModelSpec
from swarmdesk.models.wire import (
    BusyError,
    ContextFullError,
    ModelSettingsError,
    PassingModelError,
    UnavailableError,
)

_BAD_KEY = re.compile(
    r"API_KEY_INVALID|invalid.api.key|API key (not valid|expired)|authentication_?error"
    r"|missing.{0,20}(API key|credentials)|api_key client option must be set",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credits)|credit balance is too low|billing_hard_limit"
    r"|specified (workspace )?API usage limits",
    re.IGNORECASE,
)
_DAY_SPENT = re.compile(r"PerDay|free-models-per-day|limit: 0\b")
_OVER_THE_RATE = re.compile(r"request too large for", re.IGNORECASE)
_RATE_LIMIT = re.compile(r"rate.?limit|RESOURCE_EXHAUSTED|too.many.requests", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.{0,3}(length|window|size|limit)|maximum context|prompt is too long|too many tokens"
    r"|input token count.{0,30}exceeds|request_too_large|reduce the length of the messages",
    re.IGNORECASE,
)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|model_decommissioned|model.{0,80}(not found|not exist)|invalid.model"
    r"|not a valid model",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|content_policy|ResponsibleAIPolicy|flagged", re.IGNORECASE)
_WAIT = re.compile(
    r"(?:retryDelay\W+|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|h|m|s) ?)+)",
    re.IGNORECASE,
)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_LITELLM_WORDS = re.compile(
    r"\A(?:\s*(?:litellm\.\w+|\w+(?:Exception|Error)|Error code: \d+|Message)(?: \w+Error)?\s*[-:]+)+"
    r"|(?:Traceback \(most|, Metadata: |Original exception: ).*",
    re.DOTALL,
)


class ReportedError(Exception):
    """An error that came inside a reply whose status was 200."""

    def __init__(self, body: object) -> None:
        super().__init__(body)
        self.body = body


WIRE_FAULTS = (openai.OpenAIError, httpx.HTTPError, TimeoutError, ReportedError)


@dataclass(frozen=True)
class Complaint:
    """What the provider itself said, dug out of its clients' wrappings."""

    status: int | None
    message: str
    body: Mapping[str, Any]
    everything: str
    wait: float | None


def complaint_in(error: BaseException) -> Complaint:
    """The provider's own status and words, from under the libraries' exceptions."""
    chain = list(_chain(error))[::-1]  # The innermost is nearest to the wire.
    bodies = [body for each in chain if (body := _body_of(each))]
    body = bodies[0] if bodies else {}
    statuses = [getattr(each, "status_code", None) for each in chain]
    statuses += [body.get("status_code"), body.get("code")]
    status = next((int(s) for s in map(str, statuses) if re.fullmatch(r"[45]\d\d", s)), None)
    said = body.get("message") or body.get("detail") or body.get("error")
    # OpenRouter passes on the words of whoever serves the model.
    said = (isinstance(body.get("metadata"), dict) and body["metadata"].get("raw")) or said
    inner = _error_in(said) if isinstance(said, str) else {}
    message = str(
        inner.get("message") or said or _LITELLM_WORDS.sub("", str(chain[0]) or str(error))
    )
    everything = " ".join(map(str, (*bodies, *chain)))
    return Complaint(status, message, body, everything, _wait_asked(chain, everything))


def explain(error: Exception, spec: ModelSpec, settings: Settings) -> ModelError:
    """Our error for a failed request. Its class says whether to try again."""
    who, kinds = spec.provider, list(_chain(error))
    if any(isinstance(each, httpx.TimeoutException | TimeoutError) for each in kinds):
        return BusyError(
            f"No reply from {who} for {spec.timeout:g} seconds. "
            "Try again, or raise SWARMDESK_MODEL_TIMEOUT."
        )
    if any(isinstance(each, httpx.TransportError) for each in kinds):
        # A network comes back by itself. A server on this machine has to be started.
        kind = PassingModelError if spec.is_near else BusyError
        return kind(
            f"Cannot reach {who}, or the line broke. Check that it is running, and the network."
        )
    return _refusal(complaint_in(error), spec, settings)


def _refusal(complaint: Complaint, spec: ModelSpec, settings: Settings) -> ModelError:
    who, status, words = spec.provider, complaint.status, complaint.everything
    detail = " ".join(settings.masker.text(complaint.message).split())[:400].rstrip(".")
    if status == 402 or _NO_CREDIT.search(words):
        return UnavailableError(f"The account at {who} is out of credit ({detail}). Top it up.")
    if status in (400, 403) and _FILTERED.search(str(complaint.body)):
        return ModelError(f"The content filter at {who} refused this ({detail}). Rephrase it.")
    if status in (401, 403) or _BAD_KEY.search(words):
        key = spec.key_name
        if not spec.key and not settings.get(key):
            return ModelSettingsError(f"{spec.name} needs a key. Set {key} in {settings.env_file}.")
        return ModelSettingsError(
            f"The key was refused by {who} ({detail}). Check {key} in {settings.source_of(key)}."
        )
    if _OVER_THE_RATE.search(words):
        return UnavailableError(
            f"One request is more than your plan at {who} allows in a minute ({detail}). "
            "Raise the plan, or lower SWARMDESK_CONTEXT_TOKENS."
        )
    if status == 429 and _DAY_SPENT.search(words):
        return UnavailableError(
            f"The quota for {spec.name} at {who} is spent ({detail}). "
            "Wait until it renews, raise the plan, or choose another model."
        )
    if status == 429 or (status in (None, 500) and _RATE_LIMIT.search(words)):
        return BusyError(
            f"The rate limit at {who} was reached ({detail}). Try again later.", complaint.wait
        )
    if status == 404 or _NO_SUCH_MODEL.search(words):
        address = "" if spec.api == "litellm" else " and OPENAI_BASE_URL"
        return ModelSettingsError(
            f"The model {spec.name} was not found at {who} ({detail}). Check DEFAULT_MODEL{address}."
        )
    if _TOO_LONG.search(words):
        return ContextFullError(
            f"The conversation is too long for {spec.name} ({detail}). "
            "Start a new thread, or set SWARMDESK_CONTEXT_TOKENS to the model's window."
        )
    if status is None or status in (408, 409, 498) or status >= 500:
        return BusyError(
            f"The model failed at {who} ({status or 'in mid-reply'}: {detail}). Try again later.",
            complaint.wait,
        )
    return ModelError(
        f"The request was refused by {who} ({status}: {detail}). Check the model's settings."
    )


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__


def _body_of(error: BaseException) -> Mapping[str, Any]:
    body = getattr(error, "body", None)
    if isinstance(body, str):
        return _error_in(body) or {"message": re.sub(r"<[^<>]{1,200}>", " ", body[:2000])}
    return _unwrapped(body) or _error_in(str(getattr(error, "message", None) or error))


def _error_in(text: str) -> Mapping[str, Any]:
    """The error in a text that holds JSON, perhaps as Python prints bytes."""
    if printed := re.search(r"\bb'(.*)'", text, re.DOTALL):
        with contextlib.suppress(UnicodeError):
            text = printed[1].encode().decode("unicode_escape").encode("latin-1").decode()
    try:
        return _unwrapped(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
    except (ValueError, RecursionError):
        return {}


def _unwrapped(body: object) -> Mapping[str, Any]:
    if isinstance(body, list) and body:
        return _unwrapped(body[0])
    if not isinstance(body, dict):
        return {}
    return body["error"] if isinstance(body.get("error"), dict) else body


def _wait_asked(chain: list[BaseException], words: str) -> float | None:
    for error in chain:
        for headers in (
            getattr(error, "litellm_response_headers", None),
            getattr(error, "headers", None),
            getattr(getattr(error, "response", None), "headers", None),
        ):
            given = {name.lower(): value for name, value in dict(headers or {}).items()}
            if (milliseconds := parse_retry_after(given.get("retry-after-ms"))) is not None:
                return milliseconds / 1000
            if (seconds := parse_retry_after(given.get("retry-after"))) is not None:
                return seconds
    # Gemini says it twice, once rounded down.
    waits = []
    for phrase in _WAIT.findall(words):
        amounts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|h|m|s)", phrase.lower())
        waits.append(sum(float(number) * _SECONDS_IN[unit] for number, unit in amounts))
    return max(waits, default=None)
