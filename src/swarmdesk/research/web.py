"""What the agency's web tools call."""

from swarmdesk.research.pages import fetch, fetching
from swarmdesk.research.products import search_products
from swarmdesk.research.questions import research
from swarmdesk.research.reports.saving import save_report, saving_report
from swarmdesk.research.scholar import search_papers
from swarmdesk.research.search import search

__all__ = [
    "fetch",
    "fetching",
    "research",
    "save_report",
    "saving_report",
    "search",
    "search_papers",
    "search_products",
]
