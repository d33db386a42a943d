"""A project's own secrets never reach the model, and survive its edits."""

import io
import json
import zipfile

import pytest

from swarmdesk.testing import call
from swarmdesk.workspace import secret_files

from tests.sandbox.support import needs_bubblewrap
from tests.support import execute

SECRET = "q8Zr41mVx0PLk7Tt93bHs2"
ENV = f"DEBUG=false\nSTRIPE_KEY={SECRET}\n"
READ = call("ReadFile", file_path="shop/.env")
KINDS = {
    "shop/.env.production": f'export DB_URL="postgres://shop:{SECRET}@db/shop"\n',
    "id_ed25519": f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}\n-----END OPENSSH PRIVATE KEY-----\n",
    ".netrc": f"machine example.org login ana password {SECRET}\n",
    ".aws/credentials": f"[default]\naws_secret_access_key = {SECRET}\n",
    "service-account.json": json.dumps(
        {"private_key": f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----\n"}
    ),
    "deploy_key": f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----\n",
    "shop-4f2a.json": json.dumps({"key": f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END"}),
    "configs.pem": f"-----BEGIN EC PRIVATE KEY-----\n{SECRET}\n-----END EC PRIVATE KEY-----\n",
    "shop/.env~": ENV,
    "ana_accessKeys.csv": f"Access key ID,Secret access key\nAKIA{'Q' * 16},{SECRET:x<40}\n",
    ".npmrc": f"//registry.example.org/:_authToken={SECRET}\n",
    ".pgpass": f"db:5432:shop:ana:{SECRET}\n",
}


@pytest.fixture(autouse=True)
def nothing_leaks(model):
    yield
    assert model.requests and SECRET not in json.dumps([each.items for each in model.requests])


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_is_masked(agent, files, name):
    files({name: KINDS[name]})
    (result,), _ = agent(call("ReadFile", file_path=name))
    assert "[secret:" in result.content


@pytest.mark.parametrize(
    "step",
    [
        call("Grep", pattern="STRIPE"),
        pytest.param(call("RunShell", command="cat shop/.e*"), marks=needs_bubblewrap),
    ],
)
def test_searches_and_code_are_masked(agent, files, step):
    files({"shop/.env": ENV})
    (result,), _ = agent(step, mode="auto")
    assert "STRIPE_KEY=[secret:STRIPE_KEY]" in result.content


@pytest.mark.parametrize(
    "step",
    [call("ReadFile", file_path="shop.zip", page="shop/.env"), call("Grep", pattern="STRIPE")],
)
def test_one_inside_a_zip_is_masked(agent, files, step):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("shop/.env", ENV)
    files({"shop.zip": packed.getvalue()})
    (result,), _ = agent(step)
    assert "STRIPE_KEY=[secret:STRIPE_KEY]" in result.content


def test_a_moved_zip_without_secrets_is_an_ordinary_file(agent, files, desk, workspace):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("notes.txt", "Hello")
    files({"notes.zip": packed.getvalue()})
    agent(execute("MoveFile", source="notes.zip", destination="old.zip"))
    assert (workspace / "old.zip").exists()
    assert desk.store.shared_notes.all(secret_files.KNOWN) == {}


def test_a_copy_is_masked_in_a_later_thread(agent, files):
    files({"shop/.env": ENV})
    agent(execute("MoveFile", source="shop/.env", destination="notes.txt"))
    (result,), _ = agent(call("ReadFile", file_path="notes.txt"), thread="later")
    assert "[secret:STRIPE_KEY]" in result.content


def test_editing_keeps_the_real_values(agent, files, workspace):
    files({"shop/.env": ENV})
    line = "STRIPE_KEY=[secret:STRIPE_KEY]"
    edit = call("EditFile", file_path="shop/.env", old_string=line, new_string=f"{line}\nPORT=80")
    agent(READ, edit)
    assert (workspace / "shop/.env").read_text() == f"{ENV}PORT=80\n"
    agent(READ, call("WriteFile", file_path="shop/.env", content=f"{line}\n"))
    assert (workspace / "shop/.env").read_text() == f"STRIPE_KEY={SECRET}\n"


def test_a_short_password_is_masked_where_it_is_set(agent, files, workspace):
    files({"shop/.env": "DB_PASSWORD=root1\nDB_USER=root1\nHAS_PASSWORD=true\n"})
    rewrite = call("WriteFile", file_path="shop/.env", content="[secret:DB_PASSWORD]\nPORT=80\n")
    (read, _), _ = agent(READ, rewrite)
    assert read.content == "1\t[secret:DB_PASSWORD]\n2\tDB_USER=root1\n3\tHAS_PASSWORD=true"
    assert (workspace / "shop/.env").read_text() == "DB_PASSWORD=root1\nPORT=80\n"


def test_a_plain_word_in_a_table_of_the_settings_is_no_secret(agent, files, home):
    home.mkdir(exist_ok=True)
    (home / "swarmdesk.toml").write_text(f'[crm]\nsort_key = "customer"\napi_key = "{SECRET}"')
    files({"a.txt": f"Call the customer about {SECRET}"})
    (read,), _ = agent(call("ReadFile", file_path="a.txt"))
    assert read.content.endswith("Call the customer about [secret:CRM_API_KEY]")


def test_a_mask_cannot_be_written_elsewhere(agent, files, workspace):
    files({"shop/.env": ENV})
    (_, result), _ = agent(READ, call("WriteFile", file_path="a", content="[secret:STRIPE_KEY]"))
    assert result.is_error and not (workspace / "a").exists()
