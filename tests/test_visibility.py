"""`may_see` and `visible_to` are one rule, written for a row and for a query."""

from itertools import product

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memgov.store.models import Entry
from memgov.store.queries import Subjects, may_see, visible_to
from memgov.store.subjects import About, SubjectAccess
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode
from tests.world import ADS, CALLS, KYC, SHARED

ABOUT = [About("c-1", CALLS), About("c-1", ADS), About("c-2", CALLS)]  # only the first two have a basis


def every_sort_of_entry(world):
    world.consent("c-1", CALLS)
    world.consent("c-1", ADS)
    world.configure(SHARED, approvers=["abe", "amir", "ben"])
    seeded = [world.seed(scope=scope, reader="abe")["id"] for scope in (KYC, SHARED)]
    with world.inside():
        sorts = product(seeded, ([], ["leads"], ["bot", "ben"]), (False, True), (None, *ABOUT), (False, True))
        for entry_id, audience, main_only, about, is_erased in sorts:
            entry = Entry.objects.get(id=entry_id)
            entry.id, entry.audience, entry.main_only = Entry().id, audience, main_only
            entry.subject, entry.purpose = about or (None, None)
            entry.erased_at = entry.created_at if is_erased else None
            Entry.objects.bulk_create([entry])
        return list(Entry.with_erased.all())


def test_the_function_and_the_filter_agree_on_who_sees_an_entry(acme):
    entries, counts = every_sort_of_entry(acme), set()

    @settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])
    @given(
        st.sampled_from(["asha", "ben", "bot", "otto"]),
        st.sampled_from(Mode),
        st.sampled_from([None, [], [CALLS], [CALLS, ADS]]),
        st.sampled_from(Subjects) | st.builds(SubjectAccess, st.frozensets(st.sampled_from(ABOUT))),
    )
    def agree(handle, mode, purposes, subjects):
        principal = acme.principal(handle)
        principal.purposes = purposes
        with acme.inside():
            actor = Actor(principal, mode=mode)
            filtered = set(Entry.with_erased.filter(visible_to(actor, subjects)).values_list("id", flat=True))
            assert filtered == {entry.id for entry in entries if may_see(entry, actor, subjects)}
        counts.add(len(filtered))

    agree()
    assert len(counts) > 5
    assert max(counts) < len(entries)
