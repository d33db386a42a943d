"""From an empty home to real work, with no terminal: the guided start, accounts and settings."""

import re

import pytest
from playwright.sync_api import expect

from swarmdesk.testing import ComposioStandIn, ScriptedModel, call

from tests.apps import providers, servers
from tests.apps.conftest import dovecot, radicale, smtp, start_dovecot  # noqa: F401
from tests.interfaces.web.browsing import PHONE, enter, go, press, problem_at, say, tab_to, visit

pytestmark = pytest.mark.slow


def fill(page, **values):
    for label, value in values.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(value)


def test_a_new_user_sets_up_a_model_mail_and_calendar(page, web, dovecot, radicale, smtp):  # noqa: F811
    mailbox = providers.Imap(dovecot, smtp, servers.new_address())
    mailbox.receive("cleo@example.org", "Price for lanterns?", "How much?")
    radicale.add_user(mailbox.me)
    page.goto(web.server.one_use_link())
    with ScriptedModel() as model:
        model.queue(call("GetCurrentTime"), "Noon.")
        tab_to(page, "Provider")
        page.keyboard.type("Another s")
        for label, text in (("Address", model.url), ("Model", "small")):
            tab_to(page, label)
            page.keyboard.type(text)
        enter(page, "Key", "sk-wrong-123456")
        expect(problem_at(page, "Key")).to_contain_text("Nothing was saved")
        page.keyboard.press("Control+a")
        enter(page, "Key", model.key)
        expect(page.get_by_text("small is ready.")).to_be_visible()

    enter(page, "Connect Mail")
    page.get_by_text("Servers", exact=True).click()
    fill(page, Address=mailbox.me, IMAP_server=f"imaps://127.0.0.1:{dovecot.tls_port}")
    fill(page, SMTP_server="port 25", **{"Name (optional)": "Mum's mail"})
    press(page, "Continue")
    expect(problem_at(page, "SMTP server")).to_be_visible()
    fill(page, SMTP_server=f"smtp://127.0.0.1:{smtp.port}")
    press(page, "Continue")
    expect(page.get_by_role("dialog")).to_contain_text("The password goes to imaps://127.0.0.1")
    enter(page, "Password", "not-the-password")
    expect(problem_at(page, "Password")).to_contain_text("Nothing was saved")
    fill(page, Password=servers.PASSWORD)
    press(page, "Connect")
    expect(page.locator(".account")).to_contain_text("Mum's mail")

    press(page, "Connect its calendar")
    page.get_by_text("Servers", exact=True).click()
    enter(page, "Calendar server", radicale.url)
    enter(page, "Password", servers.PASSWORD)
    expect(page.locator(".account")).to_have_count(2)
    go(page, "Go to Today")
    expect(page.get_by_label("Mail to answer")).to_contain_text("Price for lanterns?")
    expect(page.get_by_text("Nothing is on today.")).to_be_visible()


def test_the_practice_office_is_entered_and_left_on_a_phone(page, web):
    page.set_viewport_size(PHONE)
    page.goto(web.server.link)
    press(page, "Try the practice office")
    expect(page.get_by_label("Mail to answer")).to_contain_text("Price for 200 lanterns?")
    press(page, "Leave")
    expect(page.get_by_text("Step 1 of 2")).to_be_visible()
    visit(page, "today")
    expect(page.get_by_role("link", name="Connect your mail")).to_be_visible()


def test_composio_asks_for_its_key_and_a_failed_sign_in_is_tried_again(
    page, model, web, monkeypatch
):
    with ComposioStandIn() as composio:
        composio.add_action("SLACK_SEND_MESSAGE")
        given = composio.environment()
        monkeypatch.setenv("COMPOSIO_BASE_URL", given["COMPOSIO_BASE_URL"])
        page.goto(web.server.link)
        go(page, "Connections")
        press(page, "Connect Slack")
        enter(page, "Key", given["COMPOSIO_API_KEY"])
        expect(page.get_by_text("Waiting for you to sign in")).to_be_visible()
        composio.accounts[0]["status"] = "FAILED"
        expect(page.get_by_role("dialog")).to_contain_text("The sign-in failed")
        press(page, "Try again")
        go(page, "Sign in to Slack")
        page.bring_to_front()
        expect(page.locator(".account .badge")).to_have_text(["connected"])


def test_a_second_account_becomes_the_default_expires_and_is_repaired(app, composio):
    def sign_in():
        go(app, "Sign in to Gmail")
        app.bring_to_front()
        expect(app.get_by_role("dialog")).to_have_count(0)

    go(app, "Connections")
    press(app, "Connect Gmail")
    enter(app, "Name", "Mum's mail")
    sign_in()
    mums = app.locator(".account", has_text="Mum's mail")
    press(mums, "Make default")
    expect(mums.locator(".badge")).to_have_text(["connected", "default"])

    composio.accounts[-1]["status"] = "EXPIRED"
    app.reload()
    press(mums, "Sign in again")
    sign_in()
    expect(mums.locator(".badge")).to_have_text(["connected", "default"])
    expect(app.locator(".account")).to_have_count(3)


def test_a_limit_leads_to_its_setting_where_a_slip_loses_nothing(app, model, home):
    (home / ".env").write_text("SWARMDESK_MAX_DAY_STEPS=1\n")
    model.queue(call("GetCurrentTime"), "Noon.")
    say(app, "Time?")
    expect(app.locator(".banner.bad")).to_contain_text("Raise “Model calls in a day”, then resume.")
    go(app, "Model calls in a day")
    fill(app, Dollars_in_a_day="7")
    fill(app, Model_calls_in_a_day="many")
    app.keyboard.press("Enter")
    expect(problem_at(app, "Model calls in a day")).to_contain_text("plain number")
    app.reload()
    expect(app.get_by_label("Dollars in a day")).to_have_value("7")
    fill(app, Model_calls_in_a_day="50")
    app.keyboard.press("Enter")
    expect(app.locator(".toast")).to_contain_text("Saved")
    go(app, "Time?")
    press(app, "Resume")
    expect(app.locator(".reply")).to_have_text("Noon.")
    go(app, "Spending")
    expect(app.locator(".content")).to_contain_text(re.compile(r"\$7.00, 50 model calls"))


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (
            "gmail is not connected, or its sign-in has expired. Run `swarmdesk connect gmail`.",
            "gmail is not connected, or its sign-in has expired. Open [Connections](#/connections).",
        ),
        (
            "No key.\nOnce that is mended, run `swarmdesk routine resume 'a. b'`.",
            "No key.\nOnce that is mended, resume it in [Routines](#/routines).",
        ),
        (
            "Fax: Ana. Check, then run `swarmdesk settle t c1 done` (or `failed`).",
            "Fax: Ana. Check, and say what you find in [Actions](#/activity).",
        ),
        (
            "The model m needs a key. Set OPENAI_API_KEY in /my home/.env, or run `swarmdesk` at a "
            "terminal to choose another model.",
            "The model m needs a key. Choose a model in [Settings](#/settings/model).",
        ),
    ],
)
def test_an_error_points_to_a_page_and_keeps_its_cause(page, web, said, shown):
    page.goto(web.server.origin)
    reword = "async text => (await import('/static/js/advice.js')).inBrowserWords(text)"
    assert page.evaluate(reword, said) == shown
