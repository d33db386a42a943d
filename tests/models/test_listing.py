"""One model's entry is picked out of the framework's list without parsing the rest."""

import json
from importlib.resources import files

from swarmdesk.models.listing import listed


def test_each_entry_is_as_a_parser_of_the_whole_list_gives_it():
    whole = json.loads(
        (files("agency_swarm") / "data/model_prices_and_context_window.json").read_bytes()
    )
    names = [name for name in whole if "/responses/" not in name and "-latest" not in name]
    longest = max(names, key=lambda name: len(str(whole[name])))
    for name in [*names[::7], names[-1], longest]:
        assert listed(name) == whole[name]
    assert listed("gpt") == listed("") == {}
