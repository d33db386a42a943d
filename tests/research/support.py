"""A web on loopback, and the public articles."""

import gzip
import json
import re
import ssl
from collections import Counter
from statistics import mean

from swarmdesk.testing.server import HttpReply, LoopbackServer

STUDY = "https://example.org/study"
BRIDGE = (
    "The harbour bridge was opened to traffic on 19 March 1932, after eight years of work. "
    "It did not carry trams after 1958, and its arch rises 134 metres above the water. "
    "Engineers repaint the steel all year round, and the tolls pay for most of that work."
)


class Site(LoopbackServer):
    def __init__(self):
        self.routes = {}
        self.requests = []
        super().__init__()

    def handle(self, request):
        self.requests.append(request)
        reply = self.routes.get(request.path, HttpReply(b"", 404))
        return reply(request) if callable(reply) else reply

    def serve(self, path, body, kind="text/html", status=200, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        body = body.encode() if isinstance(body, str) else body
        self.routes[path] = HttpReply(body, status, {"content-type": kind, **headers})
        return self.origin + path

    def article(self, path, *paragraphs, title="The bridge", extra=""):
        return self.serve(path, article(*paragraphs or [BRIDGE], title=title, extra=extra))

    def redirect(self, path, target, **headers):
        return self.serve(path, b"", status=302, location=target, **headers)

    def finds(self, *urls, snippet="A snippet about it."):
        results = [{"url": url, "title": "Found", "content": snippet} for url in urls]
        self.routes["/search"] = HttpReply({"results": results, "unresponsive_engines": []})

    def use_tls(self, certificate, key):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def asked(self, path):
        return [request for request in self.requests if request.path == path]


def article(*paragraphs, title="The bridge", extra=""):
    body = "".join(f"<p>{text}</p>" for text in paragraphs)
    return (
        f"<!doctype html><html><head><title>{title}</title>"
        '<meta property="article:published_time" content="2024-03-05T10:00:00Z"></head><body>'
        f"<article><h1>{title}</h1>{body}</article>{extra}</body></html>"
    )


def cite(url, quote=None, words="a claim"):
    escaped = quote and quote.replace("\\", "\\\\").replace('"', '\\"').replace("&", "\\&")
    return f'[{words}]({url} "{escaped}")' if quote else f"[{words}]({url})"


def statuses(ending):
    return [citation["status"] for citation in ending.citations]


def public_articles(folder):
    """Each page's name, bytes and gold text."""
    for name, gold in json.loads((folder / "ground-truth.json").read_text()).items():
        page = gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes())
        yield name, page, gold["articleBody"]


def f1(pairs):
    """Word 4-gram precision and recall, each averaged over the (found, gold) pairs."""

    def grams(text):
        words = re.findall(r"\w+", text)
        return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))

    counts = [(grams(found), grams(gold)) for found, gold in pairs]
    precision = mean((found & gold).total() / found.total() for found, gold in counts)
    recall = mean((found & gold).total() / gold.total() for found, gold in counts)
    return 2 * precision * recall / (precision + recall)


def true_quotes(gold):
    sentences = re.split(r"(?<=[.!?])\s+|\n+", gold)
    return [each for each in sentences if 6 <= len(each.split()) <= 60]


def altered(quote):
    """The quote with one number, one name or one negation changed, in each way that applies."""
    changes = (
        (r"\d(?!\d)", lambda digit: str((int(digit[0]) + 1) % 10)),
        (r"\b\d", lambda digit: f"1{digit[0]}"),
        (r"(?<=[a-z] )[A-Z][a-z]+", lambda name: f"{name[0]}son"),
        (r"(?<=\w) (not|never|no)(?= \w)", ""),
        (r"n[’']t\b", ""),
        (r" (is|was|are|were|has|will)(?= (?!not))", r"\g<0> not"),
    )
    return {re.sub(pattern, change, quote, count=1) for pattern, change in changes} - {quote}
