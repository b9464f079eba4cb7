"""No image is built here. The Compose file is validated, and its commands run as processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import made_up, services
from tests.features.upload.test_upload import upload
from tests.importing.conftest import BOXES, asc
from tests.support import COMMAND, start_server, wait_for

ROOT = Path(__file__).parents[2]
PASSWORDS = {"POSTGRES_PASSWORD": "for-the-database", "REDIS_PASSWORD": "for-the-broker"}


def configure(**variables):
    command = [services.program("docker-compose"), "--env-file", os.devnull, "--profile", "gpu"]
    return subprocess.run(
        [*command, "config", "--format", "json"],
        cwd=ROOT,
        env=variables,
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def compose():
    checked = configure(**PASSWORDS)
    assert (checked.returncode, checked.stderr) == (0, "")
    return json.loads(checked.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_there_is_no_default_password(missing):
    refused = configure(**{name: "given" for name in PASSWORDS if name != missing})
    assert refused.returncode and missing in refused.stderr


def test_only_the_web_port_is_published_and_all_that_stays_up_is_checked(compose):
    assert [name for name, service in compose.items() if service.get("ports")] == ["web"]
    assert "127.0.0.1" in str(compose["web"]["ports"])
    assert [name for name, service in compose.items() if "healthcheck" not in service] == [
        "migrate"
    ]
    assert [name for name, service in compose.items() if service.get("profiles")] == ["worker-gpu"]


def test_each_image_is_a_stage_that_does_not_run_as_root(compose):
    dockerfile = (ROOT / "Dockerfile").read_text()
    for target in {
        service["build"]["target"] for service in compose.values() if "build" in service
    }:
        assert f"FROM runtime AS {target}\n" in dockerfile
    assert re.findall(r"^USER (.*)", dockerfile.split(" AS runtime")[1], re.M) == ["gazelens"]


class ComposeRedis(services.Redis):
    def __init__(self, service):
        self.service = service

    def command(self):
        return [*self.service["command"], "--bind", "127.0.0.1", "--port", str(self.port)]

    @property
    def url(self):
        return f"redis://:{self.service['environment']['REDISCLI_AUTH']}@127.0.0.1:{self.port}/0"


def test_its_commands_make_a_working_lab(compose, tmp_path):
    services.program("redis-server")
    with ExitStack() as stack:
        postgres = stack.enter_context(services.Postgres())
        redis = stack.enter_context(ComposeRedis(compose["redis"]))
        credentials = compose["postgres"]["environment"]
        user, password = credentials["POSTGRES_USER"], credentials["POSTGRES_PASSWORD"]
        postgres.execute(f"CREATE USER {user} PASSWORD '{password}'")
        postgres.execute(f"CREATE DATABASE {user} OWNER {user}")
        postgres.require_password(user)
        local_addresses = {
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "redis:6379": f"127.0.0.1:{redis.port}",
            "8765": str(services.free_port()),
        }

        def local(text):
            return re.sub("|".join(local_addresses), lambda match: local_addresses[match[0]], text)

        def process(name, command=None):
            program, *arguments = map(local, command or compose[name]["command"])
            configured = {key: local(value) for key, value in compose[name]["environment"].items()}
            image = {"GAZELENS_HOME": str(tmp_path / "data"), "GAZELENS_LOG_TO": "stderr"}
            program = {"gazelens": COMMAND, "python": [sys.executable]}[program]
            return [*program, *arguments], {**os.environ, **image, **configured}

        def run(name, command=None, **options):
            arguments, variables = process(name, command)
            return subprocess.run(
                arguments, env=variables, capture_output=True, text=True, **options
            )

        def healthy(name):
            return run(name, compose[name]["healthcheck"]["test"][1:]).returncode == 0

        assert "up to date" in run("migrate").stdout
        assert not healthy("web") and not healthy("worker-cpu")
        log = stack.enter_context((tmp_path / "log").open("w"))
        arguments, variables = process("web")
        web = start_server(arguments, env=variables, stderr=log)
        stack.callback(web.stop)
        for name in ("worker-cpu", "worker-models"):
            arguments, variables = process(name)
            worker = stack.enter_context(subprocess.Popen(arguments, env=variables))
            stack.callback(worker.terminate)
        assert healthy("web") and wait_for(lambda: healthy("worker-cpu"), every=5)

        assert web.http.get("/api/v1/corpora").status_code == 401  # even before any account
        run("web", ["gazelens", "user", "add", "ada"], input="a long pass phrase\n", check=True)
        token = run("web", ["gazelens", "user", "token", "ada"]).stdout.strip()
        web.http.headers["authorization"] = f"Bearer {token}"
        made_up.save_model(tmp_path / "data" / "models" / "tiny", "ForSequenceClassification")
        files = upload(web.http, **{"ana.asc": asc([50, 250]), "keeper.csv": BOXES})
        for route, asked in (
            (f"{files}/import", {"corpus": "pilot"}),
            ("/api/v1/jobs/attribute", {"corpus": "pilot", "model": "models/tiny"}),
        ):
            job = web.wait_until_ended(web.http.post(route, json=asked).json()["id"])
            assert job["status"] == "done", job["error"]
        assert web.http.get("/corpora/pilot/overview").status_code == 200

        doctor = run("web", ["gazelens", "doctor", "--json"])
        states = {check["check"]: check["state"] for check in json.loads(doctor.stdout)["checks"]}
        assert [states[name] for name in ("database", "broker", "workers")] == ["ok"] * 3
    logged = (tmp_path / "log").read_text()
    assert "ada" in [json.loads(line).get("user") for line in logged.splitlines()]
    assert not any(secret in logged + doctor.stdout for secret in (token, *PASSWORDS.values()))
