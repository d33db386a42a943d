"""The running call is fetched once, where a tool enters the package, and is an argument below."""

import ast
from pathlib import Path

import swarmdesk

ROOT = Path(swarmdesk.__file__).parent
FUNCTION = (ast.FunctionDef, ast.AsyncFunctionDef)
CANNOT_BE_HANDED_IT = {
    # A gateway, a mailbox and a calendar serve all the calls of a run.
    "apps.composio.gateway._send",
    "apps.composio.client._call_to_offer_sign_in",
    # Reached through the framework, from a tool or from a guardrail.
    "runtime.side_agents._activity",
    # The handlers of the runtime's own tools.
    "runtime.background.Background._collect",
    "runtime.team.Team._delegate",
}


def expressions(node, path=(), owners=()):
    """Each call expression, with its dotted place and the definitions around it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (*FUNCTION, ast.ClassDef)):
            yield from expressions(child, (*path, child.name), (*owners, child))
            continue
        if isinstance(child, ast.Call):
            yield ".".join(path), owners, ast.unparse(child.func)
        yield from expressions(child, path, owners)


def modules():
    for file in sorted(ROOT.rglob("*.py")):
        yield ".".join(file.relative_to(ROOT).with_suffix("").parts), ast.parse(file.read_bytes())


def fetches():
    for module, tree in modules():
        for place, owners, called in expressions(tree, (module,)):
            if module != "call" and called.endswith(("current_call", "active_call.get")):
                yield place, owners


def may_be_an_entry_point(owners):
    """A public function, or a handler that is made inside a function, unless it has the call."""
    *outer, function = owners
    is_method = bool(outer) and isinstance(outer[-1], ast.ClassDef)
    has_it = any(argument.arg == "call" for argument in function.args.args)
    return not (is_method or has_it or function.name.startswith("_"))


def test_only_entry_points_fetch_the_call_and_each_does_so_once():
    found = list(fetches())
    below = {place for place, owners in found if not may_be_an_entry_point(owners)}
    assert below - CANNOT_BE_HANDED_IT == set()
    places = [place for place, _ in found]
    assert {place for place in places if places.count(place) > 1} == set()


def test_no_entry_point_is_used_as_a_helper():
    entry_points = {place for place, _ in fetches()} - CANNOT_BE_HANDED_IT
    used = set()
    for module, tree in modules():
        imported = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                source = node.module.removeprefix("swarmdesk.")
                imported |= {
                    each.asname or each.name: f"{source}.{each.name}" for each in node.names
                }
        for place, _, called in expressions(tree, (module,)):
            first, dot, rest = called.partition(".")
            target = imported.get(first, f"{module}.{first}") + dot + rest
            # An interface may enter as a tool does, in a call of its own.
            if target in entry_points and not module.startswith("interfaces."):
                used.add(f"{place} calls {target}")
    assert used == set()
