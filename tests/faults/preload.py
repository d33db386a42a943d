"""Imported once by the server from which each command's process is forked."""

import importlib
import os
import tempfile

from swarmdesk.core import framework

framework.prepare()
os.environ.setdefault("COMPOSIO_CACHE_DIR", tempfile.gettempdir())
for name in (
    "composio",
    "jsonschema",
    "swarmdesk.runtime.team",
    "swarmdesk.runtime.launch",
    "tests.faults.episode",
):
    importlib.import_module(name)
importlib.import_module("swarmdesk.interfaces.cli").build_parser()
importlib.import_module("swarmdesk.runtime.blueprint")
