"""PostgreSQL, Redis and an S3 server on loopback, with made-up secrets."""

import json
import os
import random
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from vov_assets_tests.helpers import COMMAND
from vov_assets_tests.servers import LOOPBACK, Server, free_port, is_listening

SECRET = "made-up-secret"
BUCKET = "farm"


def _program(name):
    places = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    path = shutil.which(name, path=os.pathsep.join(places))
    assert path, f"{name} is not installed: see docs/cluster.md"
    return path


@contextmanager
def postgres(logs):
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(SECRET)
        if user:
            shutil.chown(folder, **user)
        setup = [_program("initdb"), "-D", "data", "-U", "vov", "-A", "scram-sha-256", "--pwfile", "password", "-N"]
        subprocess.run(setup, cwd=folder, check=True, capture_output=True, **user)
        port = free_port()
        command = [_program("postgres"), "-D", "data", "-h", LOOPBACK, "-p", port, "-k", folder]
        with Server(command, logs / "postgres.log", port, cwd=folder, **user) as server:
            server.wait_for(lambda: "ready to accept" in server.log.read_text())
            os.environ["VOV_POSTGRES_URL"] = f"postgresql://vov:{SECRET}@{LOOPBACK}:{port}/postgres"
            try:
                yield server
            finally:
                server.process.send_signal(3)  # An immediate shutdown, which frees its shared memory.
                server.process.wait()


@contextmanager
def redis(logs):
    port = free_port()
    command = [_program("redis-server"), "--bind", LOOPBACK, "--port", port, "--requirepass", SECRET, "--save", ""]
    with Server(command, logs / "redis.log", port, cwd=logs) as server:
        os.environ["VOV_REDIS_URL"] = f"redis://:{SECRET}@{LOOPBACK}:{port}/0"
        yield server


def use_endpoint(url):
    import s3fs

    os.environ |= {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "admin",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": LOOPBACK,
        "VOV_STORE": f"s3://{BUCKET}/store",
    }
    s3fs.S3FileSystem.clear_instance_cache()


@contextmanager
def s3(folder):
    """The key `admin` may do anything, and the key `reader` only read."""
    import s3fs

    (data := folder / "seaweed").mkdir()
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": SECRET}], "actions": actions}
        for name, actions in (("admin", ["Admin", "Read", "List", "Write"]), ("reader", ["Read", "List"]))
    ]
    (data / "s3.json").write_text(json.dumps({"identities": identities}))
    # Each part also listens 10,000 above its port.
    free = (n for n in random.sample(range(11_000, 20_000), 99) if not is_listening(n) and not is_listening(n + 10_000))
    ports = dict(zip(("master", "volume", "filer", "s3"), free, strict=False))
    command = [
        *(_program("weed"), "server", "-s3", "-dir=.", "-s3.config=s3.json", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}"),
        *(f"-{part}.port={port}" for part, port in ports.items()),
        *("-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=200", "-volume.max=30"),
    ]
    use_endpoint(f"http://{LOOPBACK}:{ports['s3']}")
    with Server(command, folder / "s3.log", ports["s3"], cwd=data) as server:
        server.files = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)

        def takes_writes():
            with suppress(OSError):
                server.files.makedirs(BUCKET, exist_ok=True)
                return server.files.pipe_file(f"{BUCKET}/probe", b"x" * 10**5)

        server.wait_for(takes_writes)
        yield server


@contextmanager
def worker(folder, *options):
    """With folders of its own, as on another machine."""
    folder.mkdir()
    own = {"DAGSTER_HOME": str(folder), "TMPDIR": str(folder)}
    with Server([*COMMAND, "worker", *options], folder / "log", env=os.environ | own) as server:
        server.wait_for(lambda: " ready." in server.log.read_text())
        yield server
