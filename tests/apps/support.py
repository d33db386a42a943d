import re
from urllib.request import urlopen

ANA = "ana@example.com"
NOTE = {"to": [ANA], "subject": "Agenda", "body": "Here it is."}


def message(office, message_id):
    with office.edit() as state:
        return next(each for each in state["mail"] if each["id"] == message_id)


def new_sent(office):
    """What was sent, without the one mail that the office begins with."""
    return office.mail("SENT")[1:]


def slugs(office):
    return [each.slug for each in office.executions]


def expire(office, app):
    for account in office.accounts:
        if account["toolkit"]["slug"] == app:
            account["status"] = "EXPIRED"


def sign_in(text):
    """Follow the loopback sign-in link in a text."""
    urlopen(re.search(r"http://127\.0\.0\.1:\d+/sign-in/\w+", text)[0]).close()


def sent_to(stand_in, ending):
    return [each for each in stand_in.requests if each.path.endswith(ending)]
