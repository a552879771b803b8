import os
import subprocess
import sys

import pytest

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
