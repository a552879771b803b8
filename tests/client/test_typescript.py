"""Packs the TypeScript client, installs it elsewhere as its page says, and runs it against the live server."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.client.howto import DOCS
from tests.conftest import skip_outside_ci
from tests.world import NEW, body_of

pytestmark = pytest.mark.slow

ROOT = DOCS.parent
PACKAGE = "client/typescript"
QUIET_NPM = {"npm_config_audit": "false", "npm_config_fund": "false", "npm_config_update_notifier": "false"}
TSC = "tsc --strict --exactOptionalPropertyTypes --noUncheckedIndexedAccess --module nodenext --target es2022"


def blocks(language):
    page = (DOCS / "typescript.md").read_text()
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))


def run(script, folder, **variables):
    environment = {**os.environ, **QUIET_NPM, "npm_config_prefer_offline": "true", **variables}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A copy of the package's sources, so that nothing is built in the checkout."""
    if not shutil.which("npm"):
        skip_outside_ci("npm is not installed.")
    folder = tmp_path_factory.mktemp("clone")
    built = shutil.ignore_patterns("node_modules", "dist", "*.tgz", "openapi.ts")
    shutil.copytree(ROOT / PACKAGE, folder / PACKAGE, ignore=built)
    return folder


@pytest.fixture(scope="module")
def bare(clone, server_url, tmp_path_factory):
    """A project that has run the page's commands and installed nothing else."""
    folder = tmp_path_factory.mktemp("bare")
    (folder / "package.json").write_text('{"type": "module"}')
    run(blocks("sh"), folder, CLONE=str(clone), MEMGOV_URL=server_url)
    return folder


@pytest.fixture(scope="module")
def project(bare, clone, tmp_path_factory):
    """A project that also has `ai`, in which the page's example and the TypeScript tests are type-checked and built."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(ROOT / "tests/client/typescript", folder, dirs_exist_ok=True)
    (folder / "example.ts").write_text(blocks("ts"))
    (folder / "package.json").write_text('{"type": "module"}')
    pinned = json.loads((ROOT / PACKAGE / "package.json").read_text())["devDependencies"]
    packages = " ".join(f"{name}@{pinned[name]}" for name in ("ai", "zod", "typescript", "@types/node"))
    run(f'npm install --ignore-scripts "$CLONE"/{PACKAGE}/*.tgz {packages}', folder, CLONE=str(clone))
    run(f"node_modules/.bin/{TSC} --skipLibCheck *.ts", folder)
    return folder


@pytest.fixture
def as_scribe(acme, server_url):
    return {"MEMGOV_URL": server_url, "MEMGOV_TOKEN": acme.scribe.token}


def test_it_needs_no_other_package_to_type_check_or_run(bare, clone, as_scribe):
    assert [each.name for each in (bare / "node_modules").glob("[!.]*")] == ["memgov-client"]
    (bare / "me.ts").write_text('import { Client } from "memgov-client"; console.log((await new Client().me()).scope);')
    script = f'"$CLONE"/{PACKAGE}/node_modules/.bin/{TSC} --skipDefaultLibCheck me.ts && node me.js'
    assert run(script, bare, CLONE=str(clone), **as_scribe) == "agent/scribe\n"


def test_packing_says_so_when_the_address_is_not_memgov(bare, clone, server_url):
    with pytest.raises(AssertionError, match=r"gave none \(it answered 404\); start it, or correct MEMGOV_URL"):
        run("npm pack", clone / PACKAGE, MEMGOV_URL=f"{server_url}/elsewhere")


def test_the_page_runs(project, acme, as_scribe):
    remembered = "Ben wants exports as CSV."
    assert run("node example.js", project, **as_scribe).splitlines() == ["live", remembered, f"I recall: {remembered}"]
    assert [each["text"] for each in acme.ben.entries("user/ben")] == [remembered]


@pytest.mark.parametrize("suite", ["client", "tools"])
def test_against_the_live_server(project, acme, server_url, suite):
    next(each for each in acme.fleet["agents"] if each["handle"] == "scribe")["acts_for"].append("asha")
    acme.apply()
    acme.seed()
    acme.asha.remember("user/asha", "Asha likes oolong tea.")
    acme.ben.remember("user/ben", "Ben likes mint tea.")
    tokens = {"MEMGOV_TOKEN": acme.bot.token, "SCRIBE_TOKEN": acme.scribe.token}
    run(f"node {suite}.test.js", project, MEMGOV_URL=server_url, **tokens)

    cards = [acme.asha.card(each) for each in body_of(acme.asha.get("/cards"))["items"]]
    (card,) = [each for each in cards if each["changes"][0]["text"] == NEW]
    assert (card["proposer"], card["proposed_for"], card["missing"]) == ("bot", "ben", [])
    assert [each["speaker"] for each in body_of(acme.ben.get("/corrections"))["items"]] == ["ben"]
    assert [each["text"] for each in acme.asha.entries("user/asha")] == ["Asha likes oolong tea."]


def test_retries_time_outs_and_bad_settings(project, as_scribe):
    assert re.search(r"pass [1-9]", run("node transport.test.js", project, **as_scribe))
