import subprocess
import sys
from pathlib import Path

from tests.support import serving

ROOT = Path(__file__).parents[2]


def test_the_wheel_serves_pages_from_outside_the_checkout(tmp_path):
    """Built from the source archive, so that both are known to be whole."""
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    (wheel,) = tmp_path.glob("*.whl")
    target = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, wheel],
        check=True,
        capture_output=True,
    )
    script = (
        f"import sys; sys.path.insert(0, {str(target)!r}); from gazelens import cli, resources; "
        "assert resources.FRONTEND.is_relative_to(sys.path[0]); "
        "assert resources.MIGRATIONS.is_relative_to(sys.path[0]); cli.main()"
    )
    with serving(tmp_path / "home", command=[sys.executable, "-c", script]) as server:
        assert "Add onestop-sample" in server.http.get("/catalogue").text
        assert server.http.get("/static/ui/scripts/page.js").status_code == 200
