"""The long fault test: `.venv/bin/python -m tests.faults`."""

import argparse
import math
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.apps import servers
from tests.faults.episode import run_episodes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=10_000)
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no errand later")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--break-guard", action="store_true", help="switch off the check on repeats"
    )
    parser.add_argument("--by-phone", type=float, default=0.15, help="the share given in a chat")
    parser.add_argument("--for-later", type=float, default=0.1, help="the share of scheduled mail")
    parser.add_argument("--at-once", type=int, default=5, help="errands side by side")
    parser.add_argument(
        "--keep", action="store_true", help="keep homes and output even if all is well"
    )
    parser.add_argument("--keep-going", action="store_true", help="go on after a broken promise")
    parser.add_argument("--direct", action="store_true", help="send by SMTP and book by CalDAV")
    options = parser.parse_args()
    name = tempfile.mkdtemp(prefix="faults-")
    with ExitStack() as stack:
        direct = None
        if options.direct:
            os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
            os.environ["SSL_CERT_FILE"] = stack.enter_context(servers.CA.cert_pem.tempfile())
            direct = [stack.enter_context(each()) for each in (servers.Dovecot, servers.Radicale)]
        os.chdir(name)  # Away from any agency whose .env holds real keys.
        tally = run_episodes(
            Path(name),
            options.seed,
            faults=options.faults,
            minutes=options.minutes,
            break_guard=options.break_guard,
            by_phone=options.by_phone,
            for_later=options.for_later,
            at_once=options.at_once,
            servers=direct,
            keep_going=options.keep_going,
        )
    for kind, count in sorted(tally.faults.items()):
        print(f"{count:5}  {kind}")
    print(
        f"{tally.faults.total()} faults, {tally.episodes} episodes, {tally.sends} sends delivered"
    )
    if options.keep or tally.violations:
        print(f"Kept in {name}")
    else:
        shutil.rmtree(name)
    print("\n".join(tally.violations) or "No promise was broken.")
    return bool(tally.violations)


if __name__ == "__main__":
    sys.exit(main())
