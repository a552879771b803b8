from uuid import UUID

from django.db import transaction

from audit.actions import record
from memgov.core import jobs
from memgov.core.errors import NotFound
from memgov.tenancy.actor import Actor


@transaction.atomic
def retry_job(job_id: UUID, *, actor: Actor) -> None:
    actor.require_admin()
    job = jobs.failed().filter(id=job_id).first()
    if job is None:
        raise NotFound("failed job")
    jobs.requeue(job)
    record("job.retried", job, actor=actor, name=job.name)
