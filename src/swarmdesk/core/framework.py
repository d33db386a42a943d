"""Keeping agency-swarm and LiteLLM quiet. Call `prepare` before either is imported."""

import contextlib
import gc
import importlib
import os
import sys
import threading
from collections.abc import Iterator

_QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # Else importing it fetches a price list.
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # Else importing it loads a `.env` of its own finding.
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_lock = threading.RLock()
_traces_nothing = threading.Event()


def quieten() -> None:
    """Set the variables that keep the libraries off the network and the screen."""
    os.environ.update(_QUIET)


def trace_nothing() -> None:
    """For a process of our own, where no code may upload a trace, even as it is imported."""
    os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
    _traces_nothing.set()


@contextlib.contextmanager
def dotenv_disabled() -> Iterator[None]:
    """Make `load_dotenv` do nothing, so that no `.env` beats the real environment."""
    name = "PYTHON_DOTENV_DISABLED"
    before, os.environ[name] = os.environ.get(name), "1"
    try:
        yield
    finally:
        os.environ.pop(name, None)
        os.environ.update({} if before is None else {name: before})


def prepare() -> None:
    """Import agency-swarm without letting it load a `.env` over the real environment."""
    with _lock:
        quieten()
        if "agency_swarm" not in sys.modules:
            collecting = gc.isenabled()
            gc.disable()  # The import makes many objects and little garbage.
            try:
                with dotenv_disabled():
                    importlib.import_module("agency_swarm")
            finally:
                gc.freeze()
                if collecting:
                    gc.enable()
            if _traces_nothing.is_set():
                from agents.tracing import set_trace_provider
                from agents.tracing.provider import DefaultTraceProvider

                # The usual one sets up its uploader even when it is off, which takes 25 ms and 3 MB.
                set_trace_provider(DefaultTraceProvider())
