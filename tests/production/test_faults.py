import pytest

from tests.conftest import skip_outside_ci
from tests.production.faults import under_load
from tests.production.layout import what_is_missing

pytestmark = pytest.mark.slow


def test_kills_and_other_faults_lose_nothing_and_publish_nothing_twice():
    if what_is_missing():
        skip_outside_ci(what_is_missing())
    with under_load(seed=1) as trial:
        trial.kill_at_random(5)
        for name, fault in trial.single_faults().items():
            trial.measure(name, fault)
    assert trial.record.faults == []
    assert all(trial.record.done[each] for each in ("writes", "approvals", "scheduled cards", "corrections drafted"))
