"""The log's copy, in a folder and in an S3 server on loopback."""

import boto3
import pytest
from botocore.exceptions import ClientError
from django.core.files.storage import storages
from moto.server import ThreadedMotoServer

from audit.models import Checkpoint, Event
from audit.verify import verify
from memgov.core.tenant import in_tenant
from memgov.tenancy.actions.log import keep_log
from tests.log.bundles import export, new_tenant

FOLDER = "django.core.files.storage.FileSystemStorage"


@pytest.fixture
def bucket(settings):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    place = {"endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}", "region_name": "us-east-1"}
    client = boto3.client("s3", aws_access_key_id="test", aws_secret_access_key="test", **place)
    client.create_bucket(Bucket="log", ObjectLockEnabledForBucket=True)
    lock = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "COMPLIANCE", "Years": 5}}}
    client.put_object_lock_configuration(Bucket="log", ObjectLockConfiguration=lock)
    options = {"bucket_name": "log", "access_key": "test", "secret_key": "test", **place}
    settings.STORAGES = settings.STORAGES | {"log": {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}}
    yield client
    server.stop()


def test_a_locked_bucket_gets_each_file_once_and_they_make_a_whole_bundle(bucket, tmp_path):
    tenant = new_tenant()
    keep_log(tenant)
    exported = export(tenant, tmp_path / "exported")
    with in_tenant(tenant.id):
        Checkpoint.objects.update(copied=False)  # as if the worker had died before it said so
    keep_log(tenant)

    versions = bucket.list_object_versions(Bucket="log")["Versions"]
    names = sorted(each["Key"] for each in versions)
    assert len(names) == len(set(names)) == 4
    with pytest.raises(ClientError, match="AccessDenied"):
        bucket.delete_object(Bucket="log", Key=versions[0]["Key"], VersionId=versions[0]["VersionId"])
    held = [storages["log"].open(name).read() for name in names]
    (tmp_path / "events.jsonl").write_bytes(held[1] + held[3])
    (tmp_path / "checkpoint.json").write_bytes(held[2])
    (tmp_path / "earlier.json").write_bytes(held[0])
    (tmp_path / "key.txt").write_text(verify(exported).key)
    assert verify(tmp_path) == verify(exported, checkpoint_file=tmp_path / "earlier.json")


def test_while_the_storage_fails_sealing_goes_on_and_nothing_is_dropped(settings, tmp_path, clock):
    blocked = tmp_path / "copy"
    blocked.write_text("A file is in the folder's place.")
    settings.STORAGES = settings.STORAGES | {"log": {"BACKEND": FOLDER, "OPTIONS": {"location": blocked}}}
    clock(days=-2000)
    tenant = new_tenant()
    for days in (2000, 0):
        with pytest.raises(NotADirectoryError):
            keep_log(tenant)
        clock(days=days)
    with in_tenant(tenant.id):
        assert list(Event.objects.values_list("seq", flat=True)) == [1]

    blocked.unlink()
    keep_log(tenant)
    (copied,) = blocked.rglob("*.events.jsonl")
    with in_tenant(tenant.id):
        assert ("tenant.created" in copied.read_text(), Event.objects.get().action) == (True, "log.shortened")
