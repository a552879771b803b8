"""Issues the short-lived, read-only tokens that let an agent under test fetch memory for itself."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.utils import timezone

from corrections.models import ReplayToken, Revision
from corrections.replay.cases import overlay_of
from corrections.replay.past import overlay_as_of
from corrections.replay.runners import RunnerRequest
from memgov.core.outbound import ATTEMPTS, LONGEST_WAIT
from memgov.core.tenant import in_tenant
from memgov.gateway.replay_view import ReplayView
from memgov.store.models import Scope
from memgov.store.policy import RunnerSpec
from memgov.store.subjects import About
from memgov.tenancy import credentials

PREFIX = "rp"
LONGEST_LIFE = timedelta(hours=6)


@contextmanager
def tokens_for(
    requests: Sequence[RunnerRequest], spec: RunnerSpec, revision: Revision | None, *, as_of: datetime | None = None
) -> Iterator[Callable[[RunnerRequest], str]]:
    """Commits tokens before the agent is called, and deletes them after. They expire if the worker is killed."""
    views = (
        {(each.phase, each.scope_ids, each.replay_case.about) for each in requests} if spec.runner == "http" else set()
    )
    if not views:
        yield lambda each: ""
        return
    each_call = ATTEMPTS * (spec.timeout + LONGEST_WAIT)
    slowest = timedelta(seconds=each_call * math.ceil(len(requests) * spec.repeats / spec.concurrency) + 60)
    tenant_id = requests[0].scope.tenant_id
    with in_tenant(tenant_id):
        ReplayToken.objects.filter(expires_at__lt=timezone.now()).delete()
        secrets = {view: credentials.make(PREFIX) for view in views}
        rows = ReplayToken.objects.bulk_create(
            ReplayToken(
                digest=credentials.digest(secret),
                scopes=list(scope_ids),
                revision=revision if phase == "after" else None,
                as_of=as_of,
                about=sorted(about),
                expires_at=timezone.now() + min(slowest, LONGEST_LIFE),
            )
            for (phase, scope_ids, about), secret in secrets.items()
        )
    try:
        yield lambda each: secrets[each.phase, each.scope_ids, each.replay_case.about]
    finally:
        with in_tenant(tenant_id):
            ReplayToken.objects.filter(id__in=[row.id for row in rows]).delete()


def find_replay_token(secret: str) -> ReplayToken | None:
    tokens = ReplayToken.objects.select_related("revision__card__scope")
    return tokens.filter(digest=credentials.digest(secret), expires_at__gt=timezone.now()).first()


def replay_view_of(token: ReplayToken) -> ReplayView:
    overlay = overlay_of(token.revision, token.revision.card.scope) if token.revision else None
    scopes = Scope.objects.filter(id__in=token.scopes, is_active=True).order_by("id")
    if token.as_of and scopes:
        overlay = overlay_as_of(scopes[0], token.as_of)
    return ReplayView(list(scopes), overlay, frozenset(About(*each) for each in token.about))
