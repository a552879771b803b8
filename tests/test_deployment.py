import os
import subprocess
import sys
import traceback
from urllib.parse import quote

import psycopg
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError, connections
from django.test import Client

from memgov.cli import main
from memgov.core.addresses import email_settings

PROBE = """
import django; django.setup()
from django.core.management import call_command
from django.test import Client
call_command("check", deploy=True, fail_level="WARNING")
print(Client(SERVER_NAME="localhost").get("/admin/login/")["Location"])
reply = Client(SERVER_NAME="localhost").get("/admin/login/", secure=True)
print(reply.cookies["csrftoken"]["secure"], "Strict-Transport-Security" in reply)
"""


@pytest.mark.slow
def test_behind_tls_the_deployment_check_is_clean_and_cookies_are_secure():
    environment = os.environ | {"MEMGOV_URL": "https://memgov.example.com"}
    done = subprocess.run([sys.executable, "-c", PROBE], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines()[1:] == ["https://memgov.example.com/admin/login/", "True True"], done.stderr


def test_pages_allow_no_inline_script_eval_or_other_host(acme):
    policy = acme.browser("asha").get("/admin/")["Content-Security-Policy"]
    sources = {source for directive in policy.split("; ") for source in directive.split()[1:]}
    assert ("default-src 'none'" in policy, sources) == (True, {"'none'", "'self'", "data:"})


def printed(code, **environment):
    command = [sys.executable, "-c", f"import django; django.setup(); from django.conf import settings\n{code}"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize(("path", "status"), [("/readyz", 200), ("/healthz", 503), ("/metrics", 401), ("/admin/", 400)])
def test_only_probes_answer_to_an_ip_address(path, status):
    assert Client(headers={"Host": "10.1.2.3:8000"}).get(path).status_code == status


def test_a_proxy_that_does_not_say_https_gets_an_explanation_and_no_endless_redirect(settings):
    settings.SECURE_SSL_REDIRECT, browser = True, Client()
    replies = [browser.get("/admin/login/") for _ in range(4)]
    assert ([each.status_code for each in replies], "X-Forwarded-Proto" in replies[3].text) == ([301] * 3 + [502], True)


@pytest.mark.slow
def test_any_proxy_may_say_https():
    code = "from django.test import Client; print(Client(SERVER_NAME='localhost', HTTP_X_FORWARDED_PROTO='https')"
    done = printed(f"{code}.get('/admin/login/').status_code)", MEMGOV_URL="https://memgov.example.com")
    assert done.stdout == "200\n", done.stderr


@pytest.mark.slow
def test_the_brokers_certificate_is_verified():
    code = "from memgov.core.broker import app; print(app.connection_for_write().ssl['ssl_cert_reqs'].name)"
    done = printed(code, CELERY_BROKER_URL="rediss://127.0.0.1:1/0")
    assert done.stdout == "CERT_REQUIRED\n", done.stderr


@pytest.mark.parametrize("password", ["se/cret", "12/secret", "se#cret", "se?cret"])
def test_a_bad_email_url_is_explained_and_not_quoted(password):
    with pytest.raises(ImproperlyConfigured, match="%2F") as raised:
        email_settings(f"smtp+tls://me:{password}@mail.example.com:587")
    assert "cret" not in "".join(traceback.format_exception(raised.value, limit=0))
    assert email_settings(f"smtp://me:{quote(password, safe='')}@mail.example.com")["EMAIL_HOST_PASSWORD"] == password


def test_a_command_whose_database_goes_away_ends_with_one_sentence(monkeypatch, capsys):
    def lose_the_connection(**_):
        raise OperationalError("It quotes a secret.")

    monkeypatch.setattr(main, "app", lose_the_connection)
    with pytest.raises(SystemExit, match="1"):
        main.main()
    assert capsys.readouterr().err == "The database did not finish the command (OperationalError): run it again.\n"


def test_a_server_that_a_pooler_loses_during_a_commit_is_an_outage_and_no_crash(acme, monkeypatch):
    def get_two_replies():
        with connections["default"].wrap_database_errors:
            raise psycopg.InternalError("received 2 results from command 'COMMIT'")

    bot = acme.bot
    monkeypatch.setattr(connections["default"], "_commit", get_two_replies)
    reply = bot.post("/recall", query="tea")
    assert (reply.status_code, "Retry-After" in reply) == (503, True)
