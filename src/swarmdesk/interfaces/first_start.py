"""The first start: choosing a model, and saying who will see the user's data."""

import getpass
import json
import urllib.request

from swarmdesk.core.config_files import update_env
from swarmdesk.core.settings import DEFAULT_MODEL, Settings
from swarmdesk.interfaces import console
from swarmdesk.models import local
from swarmdesk.models.spec import model_spec

LOCAL_SERVERS = {
    "Ollama": "http://127.0.0.1:11434/v1",
    "LM Studio": "http://127.0.0.1:1234/v1",
    "llama.cpp": "http://127.0.0.1:8080/v1",
}


def running_servers() -> list[tuple[str, str, str]]:
    """The name, URL and model of everything that a model server on this machine offers."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    found = []
    for name, url in LOCAL_SERVERS.items():
        try:
            with opener.open(f"{url}/models", timeout=0.5) as reply:
                models = [str(each["id"]) for each in json.load(reply)["data"]]
        except (OSError, ValueError, KeyError, TypeError):
            continue
        found += [(name, url, model) for model in models if "embed" not in model]
    return found


def choose_model(settings: Settings) -> None:
    servers = running_servers()
    labels = [
        f"OpenAI ({DEFAULT_MODEL}), with your API key",
        *(f"{model}, running in {name}" for name, _, model in servers),
        f"A model on this machine (downloads {local.DEFAULT_SIZE})",
        "Another server that speaks OpenAI's API",
    ]
    console.tell("Which model should Swarmdesk use?")
    for number, label in enumerate(labels, 1):
        console.tell(f"  {number}. {label}")
    while (choice := console.ask("Number: ")) not in map(str, range(1, len(labels) + 1)):
        pass
    values: dict[str, str | None]
    if choice == "1":
        values = {"OPENAI_API_KEY": getpass.getpass("API key: ").strip()}
    elif int(choice) == len(labels):
        url, model = console.ask("Base URL: "), console.ask("Model: ")
        key = getpass.getpass("API key, if it needs one: ").strip() or None
        values = {
            "OPENAI_BASE_URL": url,
            "DEFAULT_MODEL": model,
            "SWARMDESK_API": "chat",
            "OPENAI_API_KEY": key,
        }
    elif int(choice) == len(labels) - 1:
        values = {"DEFAULT_MODEL": "local"}
    else:
        _, url, model = servers[int(choice) - 2]
        values = {"OPENAI_BASE_URL": url, "DEFAULT_MODEL": model, "SWARMDESK_API": "chat"}
    update_env(settings.env_file, values)
    console.tell(f"Saved in {settings.env_file}.")


def who_sees_data(settings: Settings) -> str:
    return (
        f"Your messages, and all that the agents read, go to {model_spec(settings).provider}. "
        "Composio holds the sign-ins of apps that you connect, and sees what passes through them."
    )
