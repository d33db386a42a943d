"""`swarmdesk chat`."""

import argparse

from swarmdesk.core.errors import SwarmdeskError
from swarmdesk.interfaces import console
from swarmdesk.interfaces.arguments import Commands, add_turn_options, open_desk, turn_options


def register(commands: Commands) -> None:
    add_turn_options(commands.add("chat", chat, "Talk to the agents (the default)."))


def chat(arguments: argparse.Namespace) -> int:
    from swarmdesk.interfaces import first_start, plain
    from swarmdesk.models.spec import is_configured

    desk = open_desk(arguments)
    options = turn_options(arguments)
    if console.at_terminal() and not is_configured(desk.settings):
        first_start.choose_model(desk.settings)
    if not desk.threads(1):
        console.tell(first_start.who_sees_data(desk.settings))
    while True:
        try:
            text = console.ask("> ")
        except EOFError:
            return 0
        try:
            turn = desk.run(text, attended=console.at_terminal(), **options)
        except SwarmdeskError as error:
            console.tell(str(error))
            continue
        options["thread"] = turn.thread
        plain.follow(desk, turn, as_json=False)
