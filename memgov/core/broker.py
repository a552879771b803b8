"""Sets up Celery. Its messages carry only ids: the jobs table says what must happen."""

import logging
import sys
from uuid import UUID

from celery import Celery
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)

RUN_JOB = "memgov.run_job"

_path = list(sys.path)
app = Celery("memgov")
sys.path[:] = _path  # Celery puts the working directory first, and that may hold another package called audit
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    task_ignore_result=True,
    task_default_queue="memgov",
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    broker_connection_max_retries=None,
    # A writer must not wait for a broker that is down.
    broker_transport_options={"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5},
)


def send(tenant_id: int, job_id: UUID) -> None:
    try:
        app.send_task(RUN_JOB, args=[tenant_id, str(job_id)])
    except OperationalError:
        logger.warning("The broker did not take job %s. It is saved, and will run once the broker is back.", job_id)
