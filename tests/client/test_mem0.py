import subprocess
from pathlib import Path

import pytest

from memgov.tenancy.specs import handle_for
from tests.conftest import skip_outside_ci

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
VENV = HERE.parents[1] / ".cache/mem0"


def test_the_real_client_runs_the_page_and_raises_its_own_errors(acme, server_url, tmp_path):
    if not (VENV / "installed").exists():
        skip_outside_ci("mem0ai is not installed. `make test-slow` installs it.")
    environment = {
        "MEM0_TELEMETRY": "False",
        "MEM0_DIR": str(tmp_path),
        "MEMGOV_URL": server_url,
        "MEMGOV_TOKEN": acme.kiosk.token,
        "REVIEWED_TOKEN": acme.bot.token,
    }
    ran = subprocess.run(
        [VENV / "bin/python", HERE / "mem0_calls.py"], env=environment, capture_output=True, text=True, timeout=300
    )
    assert ran.returncode == 0, ran.stderr
    assert [each["text"] for each in acme.cora.entries(f"user/{handle_for('Bo@acme.co')}")] == ["I keep goats."]
