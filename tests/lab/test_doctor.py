import json

import pytest

from tests.importing.conftest import BOXES, asc
from tests.services import free_port


@pytest.fixture
def doctor(cli, empty_store, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def run():
        code, out, _ = cli(empty_store, "doctor", "--json")
        return code, {check["check"]: check for check in json.loads(out)["checks"]}

    return run


def test_a_laptop_at_rest_has_no_failure(doctor):
    code, checks = doctor()
    assert code == 0
    assert list(checks) == ["database", "broker", "workers", "device", "disk", "models"]
    assert "gazelens serve" in checks["workers"]["message"]
    assert "on cpu" in checks["device"]["message"]
    assert "hub cannot be reached" in checks["models"]["message"]


def test_each_fault_is_named_with_its_cure(doctor, cli, empty_store, monkeypatch, tmp_path):
    files = {tmp_path / "ana.asc": asc([50, 250]), tmp_path / "keeper.csv": BOXES}
    for path, content in files.items():
        path.write_text(content)
    cli(empty_store, "import", *files, "--corpus", "pilot", "--language", "en")
    next(empty_store.settings.originals.glob("*/0")).unlink()
    (empty_store.settings.models / "broken").mkdir(parents=True)
    (empty_store.settings.models / "broken" / "config.json").write_text("{")
    monkeypatch.setenv("GAZELENS_BROKER_URL", f"redis://:hush@127.0.0.1:{free_port()}/0")
    monkeypatch.setenv("GAZELENS_DEVICE", "cuda:99")
    code, checks = doctor()
    assert code == 1 and "hush" not in str(checks)
    for check, cure in {
        "broker": "GAZELENS_BROKER_URL",
        "workers": "gazelens worker",
        "device": "GAZELENS_DEVICE",
        "disk": "lacks 1 of the files",
    }.items():
        assert checks[check]["state"] == "failed" and cure in checks[check]["message"]
    assert "models/broken is damaged" in checks["models"]["message"]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        (
            "database_url",
            "postgresql://ada:hush@127.0.0.1:{port}/lab",
            "Check that PostgreSQL runs",
        ),
        ("database_url", "mysql://ada:hush@127.0.0.1/lab", "must look like postgresql://"),
        ("database_url", "postgresql://ada:hush@127.0.0.1:port/lab", "must look like"),
        ("broker_url", "amqp://ada:hush@127.0.0.1", "must look like redis://"),
        ("lease_seconds", "soon", "GAZELENS_LEASE_SECONDS"),
    ],
)
def test_a_wrong_setting_gets_one_message_without_the_password(
    cli, empty_store, monkeypatch, name, value, message
):
    value = value.format(port=free_port())
    monkeypatch.setenv(f"GAZELENS_{name.upper()}", value)
    if name == "database_url":
        empty_store.settings.database_url = value
    code, _, err = cli(empty_store, "worker")
    assert code == 1 and message in err and "hush" not in err and err.count("\n") == 1
