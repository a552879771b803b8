"""Code below the console asks `memgov.core.links` for an address, and never spells one out."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
MAY_KNOW = [ROOT / "memgov" / name for name in ("console", "urls.py", "settings.py")]


def test_no_module_outside_the_console_spells_out_its_address():
    modules = [file for package in ("memgov", "corrections", "audit") for file in (ROOT / package).rglob("*.py")]
    below = [file for file in modules if not any(map(file.is_relative_to, MAY_KNOW))]
    assert len(below) > 100
    assert [str(file.relative_to(ROOT)) for file in below if "/admin/" in file.read_text()] == []
