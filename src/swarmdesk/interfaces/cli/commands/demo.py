"""`swarmdesk demo`."""

import argparse

from swarmdesk.interfaces.cli.options import Commands


def register(commands: Commands) -> None:
    """Add `demo`."""
    commands.add("demo", demo, "Take a one-minute tour of the practice office. It needs no key.")


def demo(_arguments: argparse.Namespace) -> int:
    """Play the tour, which needs no key or account."""
    from swarmdesk.interfaces.cli.tour import take_tour

    return take_tour()
