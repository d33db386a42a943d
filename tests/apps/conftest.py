import pytest

from tests.support import execute


@pytest.fixture
def use(desk, office):
    """Run a tool as the user, and give its text. It must succeed, or with `fails` fail."""

    def run(name, /, *, fails=False, **arguments):
        ending = desk.run_tool(name, arguments, thread="t").result()
        assert (ending.status != "done") == fails, (ending.text, ending.error)
        return ending.text or ending.error

    return run


@pytest.fixture
def ask(desk, model, office):
    """Have the model make a call that must wait, and give the approval."""

    def run(name, /, **arguments):
        model.queue(execute(name, **arguments))
        model.otherwise = "Done."
        ending = desk.run("Go", thread="t").result()
        assert ending.status == "waiting", model.requests[-1].results
        return desk.store.approval(ending.approval_ids[0])

    return run


@pytest.fixture
def play(desk, model, office):
    """Have the model make these calls, one step each, and give the ending."""

    def run(*calls, **options):
        model.queue(*calls)
        model.otherwise = "Done."
        return desk.run("Go", **{"thread": "t", **options}).result()

    return run
