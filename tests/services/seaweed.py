"""A real S3 server on loopback, which checks signatures."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from tests.support.lab import write
from tests.support.programs import required

WRITER, READER = ("MADEUPWRITERKEY", "made-up-writer-secret"), ("MADEUPREADERKEY", "made-up-reader-secret")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def client_for(endpoint):
    import boto3
    from botocore.config import Config

    session = boto3.Session(*WRITER, region_name="us-east-1")
    return session.client("s3", endpoint_url=endpoint, config=Config(proxies={}, retries={"total_max_attempts": 1}))


@contextmanager
def seaweed(folder, bucket):
    """Gives its endpoint, once that bucket takes objects."""
    from botocore.exceptions import BotoCoreError, ClientError

    rights = {WRITER: ["Admin", "Read", "List", "Write"], READER: ["Read", "List"]}
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": actions}
        for (key, secret), actions in rights.items()
    ]
    write(folder / "identities.json", json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(required("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-s3", "-s3.config=identities.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0"),
        *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock", "-master.volumeSizeLimitMB=64", "-volume.max=20"),
        *("-volume.minFreeSpace=0", *(f"-{name}={port}" for name, port in ports.items())),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with (
        open(folder / "log", "wb") as log,
        subprocess.Popen(command, cwd=folder, env={"HOME": str(folder)}, stdout=log, stderr=log) as server,
    ):
        try:
            client, deadline = client_for(endpoint), time.monotonic() + 120
            while True:
                try:
                    if not client.list_buckets()["Buckets"]:
                        client.create_bucket(Bucket=bucket)
                    client.put_object(Bucket=bucket, Key="ready", Body=bytes(100_000))
                    break
                except (BotoCoreError, ClientError):
                    assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()[-3000:]
                    time.sleep(0.2)
            yield endpoint
        finally:
            server.kill()
