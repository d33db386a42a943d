"""Five sub-questions against one with a slow scripted model; extraction and quotes on public pages."""

import os
import statistics
import tempfile
import time

from swarmdesk import Desk
from swarmdesk.testing import ScriptedModel, Slow, call

from benchmarks.measuring import isolate
from tests.research.support import Site, altered, cite, f1, public_articles, true_quotes
from tests.support import PUBLIC_DATA

ROUNDS = 3
MODEL_SECONDS = 1.0


def seconds_for(count, desk, site):
    """The time of the research call alone, in which each question fetches a page and cites it."""
    questions = [site.article(f"/{time.monotonic_ns()}-{number}") for number in range(count)]

    def work(seen):
        url = seen.user_messages[0].split()[0]
        reply = cite(url, "19 March 1932") if seen.results else call("WebFetch", url=url)
        return Slow(MODEL_SECONDS, reply)

    with ScriptedModel(otherwise=work) as model:
        model.queue(call("ResearchInParallel", questions=questions), "Done.", when="Compare them")
        os.environ.update(model.environment())
        events = list(desk.run("Compare them", agent="researcher"))
    result = [event for event in events if event.type == "tool_result"][-1]
    assert result.metadata["answered"] == count and "unverified" not in result.content
    return result.seconds


def parallel_work(desk, site):
    seconds_for(1, desk, site)  # The first fetch imports the extractor.
    rounds = [[seconds_for(count, desk, site) for count in (1, 5)] for _ in range(ROUNDS)]
    one, five = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"Five sub-questions take {five / one:.2f} times as long as one ({five:.2f} s, {one:.2f} s)."
    )


def articles(desk, site):
    folder = PUBLIC_DATA / "articles"
    if not folder.exists():
        print("The public articles are not beside the checkout.")
        return
    results, true, false = [], [], []
    for name, page, gold in public_articles(folder):
        url = site.serve(f"/{name}.html", page)
        results.append((desk.run_tool("WebFetch", {"url": url}).result().text, gold))
        for quote in true_quotes(gold):
            true.append((url, quote))
            false += [(url, wrong) for wrong in altered(quote)]
    texts = [(result.partition("\n\n")[2], gold) for result, gold in results]
    print(
        f"F1 on {len(texts)} articles: {f1(texts):.3f}; with title, URL and date, {f1(results):.3f}."
    )
    for kind, cases in (("True", true), ("Altered", false)):
        for url in {url for url, _ in cases}:
            desk.run_tool("WebFetch", {"url": url}, thread=kind).result()
        with ScriptedModel(otherwise="\n\n".join(cite(*case) for case in cases)) as model:
            os.environ.update(model.environment())
            found = desk.run("Quote them.", thread=kind).result().citations
        passed = sum(each["status"] == "quoted" for each in found)
        print(f"{kind} quotes that pass: {passed} of {len(found)}.")


def main():
    with tempfile.TemporaryDirectory() as folder, Site() as site:
        isolate(folder)
        os.environ.update(SWARMDESK_ALLOW_HOSTS="127.0.0.1", DEFAULT_MODEL="gpt-5.5")
        with Desk() as desk:
            parallel_work(desk, site)
            articles(desk, site)


if __name__ == "__main__":
    main()
