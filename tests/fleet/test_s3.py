"""FILES_STORE=s3://, against a real SeaweedFS on loopback."""

import hashlib
import json
from pathlib import Path

import pytest
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import get_session

from tests.fleet.test_outages import SECRET, assert_no_secret
from tests.fleet.workers import crawl_of, slow_pages
from tests.harness.crawler import wait_until
from tests.harness.servers import Server, free_port, program

KEYS = {"aws_access_key_id": "tester", "aws_secret_access_key": SECRET}


@pytest.fixture
def s3(tmp_path):
    folder, port = tmp_path / "weed", free_port()
    folder.mkdir()
    user = {"name": "tester", "credentials": [{"accessKey": "tester", "secretKey": SECRET}]}
    identities = {"identities": [user | {"actions": ["Admin", "Read", "Write", "List"]}]}
    (folder / "s3.json").write_text(json.dumps(identities))
    command = [program("weed", "seaweedfs"), f"-logdir={folder}", "server", f"-dir={folder}", "-s3"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += [f"-s3.port={port}", "-s3.port.iceberg=0", f"-s3.config={folder / 's3.json'}"]
    command += ["-master.volumeSizeLimitMB=16", "-volume.max=32", "-volume.minFreeSpace=0"]
    command += [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
    grpc_ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
    command += [f"-{part}.port.grpc={number}" for part, number in grpc_ports.items()]
    command += [f"-{part}.localSocket={part}.sock" for part in ("filer", "s3")]
    server = Server(command, port, tmp_path / "weed.log", cwd=folder)
    try:
        endpoint = f"http://127.0.0.1:{port}"
        client = get_session().create_client("s3", "us-east-1", endpoint_url=endpoint, **KEYS)
        wait_until(lambda: make_bucket(client))
        yield client
    finally:
        server.kill()
        for part, number in grpc_ports.items():  # it has no option to put these elsewhere
            Path(f"/tmp/seaweedfs-{part}-grpc-{number}.sock").unlink(missing_ok=True)


def make_bucket(client):
    try:
        return client.list_buckets()["Buckets"] or client.create_bucket(Bucket="corpus")
    except (BotoCoreError, ClientError):
        return None


def test_files_go_to_the_bucket_and_a_wrong_key_loses_nothing(crawl, serve, s3):
    site = serve(slow_pages(20))
    env = {name.upper(): value for name, value in KEYS.items()}
    env |= {"AWS_ENDPOINT_URL": s3.meta.endpoint_url, "AWS_EC2_METADATA_DISABLED": "true"}
    values = crawl_of(site, FILES_STORE="s3://corpus/my/crawl/", LOG_LEVEL="DEBUG", env=env)

    refused = crawl(
        "traversal", status=1, AWS_ACCESS_KEY_ID="x", AWS_SECRET_ACCESS_KEY="zz9", **values
    )
    assert "AWS_SECRET_ACCESS_KEY" in refused.error

    result = crawl("traversal", **values)
    assert len(result.records) == 20
    for record in result.records:
        key = f"my/crawl/{record['sha256']}.html"
        assert record["path"] == f"s3://corpus/{key}"
        body = s3.get_object(Bucket="corpus", Key=key)["Body"].read()
        assert hashlib.sha256(body).hexdigest() == record["sha256"]
    assert_no_secret(result)

    crawl.command("verify", "run", env=env)
    s3.delete_object(Bucket="corpus", Key=key)
    crawl.command("verify", "run", env=env, status=1)
