import pytest

from memgov.cli.output import CannotRun
from memgov.cli.services import programs

pytestmark = pytest.mark.slow


@pytest.fixture
def blocked(monkeypatch, tmp_path):
    """No download, and nothing installed but what a test puts in `tmp_path`."""
    monkeypatch.setattr(programs, "_downloaded", lambda: None)
    monkeypatch.setattr(programs, "DEBIAN_POSTGRES", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_a_blocked_download_says_what_to_do(blocked):
    with pytest.raises(CannotRun, match="install it with your package manager, or set DATABASE_URL"):
        programs.postgres_folder(None)
    with pytest.raises(CannotRun, match="or set CELERY_BROKER_URL"):
        programs.valkey_server()


def test_installed_programs_stand_in_and_a_database_keeps_its_version(blocked, tmp_path):
    for program in ("14/bin/initdb", "15/bin/initdb", "16/bin/initdb", "redis-server"):
        (tmp_path / program).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / program).touch(0o755)
    assert programs.valkey_server() == tmp_path / "redis-server"
    assert (programs.postgres_folder(None), programs.postgres_folder(15)) == (tmp_path / "16/bin", tmp_path / "15/bin")
    with pytest.raises(CannotRun, match="made by PostgreSQL 17"):
        programs.postgres_folder(17)
