"""The public surface, a fact to a line. Run this module to add new lines to surface.txt."""

import argparse
import dataclasses
import inspect
import tempfile
from pathlib import Path

import swarmdesk
from swarmdesk import events, testing
from swarmdesk.interfaces.cli import build_parser
from swarmdesk.runtime.loading import load_agency

PINNED = Path(__file__).with_name("surface.txt")
INTERNAL = {"store", "journal", "resources", "framework_context"}


def surface(desk):
    return {
        *_python("swarmdesk", swarmdesk),
        *_python("swarmdesk.testing", testing),
        *_commands(build_parser()),
        *_events(),
        *_routes(desk),
        *_tools(desk),
    }


def _python(prefix, module):
    for name in module.__all__:
        value, path = getattr(module, name), f"{prefix}.{name}"
        yield f"python {path}"
        if inspect.ismodule(value):
            yield from _python(path, value) if hasattr(value, "__all__") else ()
        elif getattr(value, "__module__", "").startswith("swarmdesk"):
            yield from _parameters(path, value)
            for member, each in vars(value).items() if inspect.isclass(value) else ():
                if not member.startswith("_") and member not in INTERNAL:
                    yield f"python {path}.{member}"
                    yield from _parameters(f"{path}.{member}", each)


def _parameters(path, value):
    """One line each, so that an optional parameter can be added but none moved or removed."""
    if not (
        inspect.isfunction(value) or (inspect.isclass(value) and inspect.isfunction(value.__init__))
    ):
        return
    parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    required = [p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name]
    yield f"python {path} requires ({', '.join(required)})"
    for position, each in enumerate(parameters):
        yield f"python {path} takes {each.name}" + (
            f" at {position}" if "POSITIONAL" in each.kind.name else ""
        )


def _commands(parser):
    yield f"command {parser.prog}"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for inner in action.choices.values():
                yield from _commands(inner)
        elif not isinstance(action, argparse._HelpAction):
            yield from (
                f"command {parser.prog} {flag}"
                for flag in action.option_strings or [action.dest.upper()]
            )


def _events():
    for kind in events.Event.__subclasses__():
        yield f"event {kind.type} is {kind.__name__}"
        yield from (f"event {kind.type}.{each.name}" for each in dataclasses.fields(kind))


def _routes(desk):
    from starlette.testclient import TestClient

    from swarmdesk.interfaces.web.app import create_app
    from swarmdesk.interfaces.web.context import Context

    client = TestClient(create_app(Context(desk), "token"), base_url="http://127.0.0.1")
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)


def _tools(desk):
    for member in load_agency(desk.settings).members.values():
        for tool in member.catalogue.tools.values():
            yield f"tool {tool.name}"
            yield from (f"tool {tool.name}.{name}" for name in tool.parameters["properties"])


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        swarmdesk.Desk(overrides={"SWARMDESK_HOME": home}) as desk,
    ):
        before = set(PINNED.read_text().splitlines()) if PINNED.exists() else set()
        PINNED.write_text("".join(f"{line}\n" for line in sorted(before | surface(desk))))
