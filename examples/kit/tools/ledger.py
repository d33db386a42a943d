import csv
from datetime import date
from pathlib import Path
from typing import Literal

LEDGER = Path("/repo/expenses.csv")  # /repo is the workspace.
COLUMNS = ("day", "category", "amount")


def add(day: date, amount: float, category: Literal["travel", "meals", "other"] = "other") -> dict:
    """Record an expense in expenses.csv.

    Args:
        day: When it was paid.
        amount: What it cost.
        category: What it was for.
    """
    is_new = not LEDGER.exists()
    with LEDGER.open("a", newline="") as file:
        writer = csv.writer(file)
        if is_new:
            writer.writerow(COLUMNS)
        writer.writerow((day.isoformat(), category, f"{amount:.2f}"))
    return {"recorded": len(entries())}


def entries() -> list[dict[str, str]]:
    if not LEDGER.exists():
        return []
    with LEDGER.open(newline="") as file:
        return list(csv.DictReader(file))
