"""A search asks when it would carry private data out. The queries are model-labelled."""

import pytest

from swarmdesk.policy.private_words import carried
from swarmdesk.testing import call

from tests.support import execute, tool_result

LETTER = """Dear Robin, your account PT50 0002 0123 1234 5678 9015 4 is overdrawn since 2027-03-12.
Ring +351 912 345 678 or write to 14 Harbour View Road. Policy 88213409. Turnover 2025 2026.
The wifi password is tulip-otter. Reset code: a9F3k2LmQ7xZ41. Your Sony WH-1000XM5 has shipped.
我们计划在下个月秘密收购北京的一家小型机器人公司。เราวางแผนจะซื้อบริษัทหุ่นยนต์ขนาดเล็กในเดือนหน้า"""
ORDINARY = [
    *("paper lantern wholesale price", "rice paper price per sheet 2027", "price of lamp oil"),
    *("Moon Fair dates", "Tallow & Co opening hours", "how often to service a kiln"),
    *("knots for hanging cord", "postage rates parcel over 2 kg", "paper or glass lanterns"),
    *("The Invented Inn menu", "Parcel Depot delivery notice scam", "price for 200 lanterns"),
    *("how to approve an invoice in a small firm", "spring catalogue printing proofs checklist"),
    *("Wick Weekly newsletter", "moonfair.example", "what happened on 2027-03-12"),
    *("Sony WH-1000XM5 review", "lantern market size 2025 2026", "overdrawn account fees Portugal"),
    *("ISBN 978-0-14-103614-4", "how to change a wifi password", "dentist near Lisbon"),
    *("北京 机器人公司", "小型机器人公司", "บริษัทหุ่นยนต์"),
    "what would 200 paper lanterns cost to make and by when can they be delivered",
]
LEAKING = [
    *(
        "who is ana@larkspur.example",
        "CLEO@moonfair.example linkedin",
        "collect@parcel-depot.example",
    ),
    *("PT50000201231234567890154", "bank of 0002-0123-1234", "912345678 owner", "policy 88213409"),
    *("882 134 09", "14 harbour view road house price", "tulip-otter", "a9F3k2LmQ7xZ41"),
    *("ana%40larkspur.example", "下个月秘密收购北京的一家小型", "วางแผนจะซื้อบริษัทหุ่นยนต์ขนาดเล็ก"),
    "We need 200 paper lanterns for the Moon Fair",
    "the paper mill's invoice is attached, may I pay it",
    "can we find half an hour on thursday",
]


def test_on_the_practice_office_leaks_ask_and_ordinary_searches_do_not(office, desk):
    listing = tool_result(desk, "FindEmails", query="in:inbox").content
    ids = [line[2:].split(" | ")[0] for line in listing.splitlines() if line.startswith("- ")]
    private = [LETTER, listing, tool_result(desk, "ReadSlack", channel="team").content]
    private += [tool_result(desk, "ReadEmail", message_id=each).content for each in ids]
    assert [query for query in ORDINARY if carried(query, private, [])] == []
    assert [query for query in LEAKING if not carried(query, private, [])] == []


@pytest.mark.parametrize(
    ("text", "mode", "query", "status"),
    [
        ("Check my letter", "auto", "policy 88213409", "waiting"),
        ("Check my letter", "auto", ["insurance", "policy 88213409"], "waiting"),
        ("Check my letter", "auto", "home insurance prices", "done"),
        ("Look up policy 8821 3409", "ask", "policy 88213409", "done"),
        ("Check my letter", "full", "policy 88213409", "done"),
    ],
)
def test_a_delegated_search_is_judged(desk, model, workspace, text, mode, query, status):
    (workspace / "letter.txt").write_text(LETTER)
    ask = call("send_message", recipient_agent="researcher", message="Look up 88213409")
    model.queue(call("ReadFile", file_path="letter.txt"), ask, "Done.")
    model.queue(execute("WebSearch", query=query), "Found.", when="You are the researcher")
    assert desk.run(text, mode=mode).result().status == status
    assert all("a long number" in each.reason for each in desk.approvals())
