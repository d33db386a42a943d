import os
from collections import defaultdict
from decimal import Decimal

from tabulate import tabulate

from .ledger import entries


def report(month: str | None = None) -> str:
    """Total the expenses.

    :param month: Such as 2027-03. By default, all months.
    """
    totals = defaultdict(Decimal)
    for entry in entries():
        if entry["day"].startswith(month or ""):
            totals[entry["category"]] += Decimal(entry["amount"])
    headers = ("Category", os.environ["LEDGER_CURRENCY"])
    return tabulate(sorted(totals.items()), headers, tablefmt="github", floatfmt=".2f")
