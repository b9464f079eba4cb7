"""A feature is one folder and one line, and the rest of the product does without it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from gazelens.features import FEATURES
from gazelens.registry import all_job_kinds, job_function, view_kinds

ROOT = Path(__file__).parents[2]
FEATURE_FOLDERS = ("backend/gazelens/features", "frontend/features", "tests/features")
STATIC = re.compile(r"/static/([\w./-]+)")


def entries(folder):
    return [path for path in folder.iterdir() if not path.name.startswith(("__", "."))]


def test_every_folder_is_of_a_listed_feature():
    source, *others = ({path.name for path in entries(ROOT / folder)} for folder in FEATURE_FOLDERS)
    assert source == set(FEATURES) and len(source) == len(FEATURES)
    assert all(names <= source for names in others)


def test_no_folder_needs_scrolling():
    """The features are as many as the product has."""
    for top in ("backend/gazelens", "frontend", "tests"):
        for folder in [ROOT / top, *(ROOT / top).rglob("*/")]:
            if folder.is_dir() and folder.name not in ("__pycache__", "features"):
                assert len(entries(folder)) <= 30, folder


@pytest.mark.parametrize("name", all_job_kinds())
def test_a_job_kind_names_a_function_that_takes_its_parameters(name):
    kind = all_job_kinds()[name]
    taken = next(iter(get_type_hints(job_function(kind)).values()))
    assert issubclass(kind.parameters, get_args(taken) or taken)


@pytest.mark.parametrize("name", view_kinds())
def test_a_view_s_template_is_in_its_feature_s_folder(name):
    assert (ROOT / "frontend/features" / view_kinds()[name].feature / f"{name}.html").is_file()


def test_every_script_and_style_that_is_named_exists():
    sources = [path for path in (ROOT / "frontend").rglob("*.*") if path.is_file()]
    named = {name for path in sources for name in STATIC.findall(path.read_text("utf-8"))}
    missing = {name for name in named if not (ROOT / "frontend" / name).is_file()}
    assert missing == {"plotly.min.js"}  # which comes from its package


def copy_without(features, target):
    for name in ("backend", "frontend", "alembic", "tests", "benchmarks", "docs"):
        shutil.copytree(ROOT / name, target / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, target)
    listing = target / FEATURE_FOLDERS[0] / "__init__.py"
    for feature in features:
        listing.write_text(listing.read_text("utf-8").replace(f'    "{feature}",\n', ""), "utf-8")
        for folder in FEATURE_FOLDERS:
            shutil.rmtree(target / folder / feature)


@pytest.mark.slow
def test_the_rest_works_when_two_features_are_deleted(tmp_path):
    copy_without(["preferences", "misreadings"], tmp_path)

    def run(*command):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "backend")}
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    commands = run(sys.executable, "-m", "gazelens", "run", "--help")
    assert "guided-attention" in commands
    assert "preference-pairs" not in commands and "misreading-risk" not in commands
    run(Path(sys.executable).with_name("lint-imports"))
    # Every remaining test is collected, so none imports what is gone.
    walks = "(every_link_leads_somewhere and sqlite) or (test_layout and not deleted)"
    run(sys.executable, "-m", "pytest", "--slow", "-k", walks)
