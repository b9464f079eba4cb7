"""Run Gazelens in processes of its own, and watch their CPU time and memory."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx2
import psutil

COMMAND = [sys.executable, "-P", "-m", "gazelens"]


class Cost(NamedTuple):
    """Seconds by the clock and of CPU, and memory."""

    seconds: float
    cpu: float
    megabytes: float  # the process's peak so far


def cpu_seconds(process: psutil.Process) -> float:
    """With that of the children that have ended, on Linux."""
    return float(sum(process.cpu_times()[:4]))


def peak_megabytes(process: psutil.Process) -> float:
    """The system's own high-water mark. macOS tells only the present size."""
    with suppress(OSError):
        if match := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            return int(match[1]) * 1024 / 1e6
    memory = process.memory_info()
    return float(getattr(memory, "peak_wset", memory.rss)) / 1e6


def _environment(home: Path) -> dict[str, str]:
    return {**os.environ, "GAZELENS_HOME": str(home)}


def run_command(home: Path, *arguments: str | Path) -> Cost:
    """Run a `gazelens` command on this data folder, and return what it cost."""
    start, cpu, peak = time.perf_counter(), 0.0, 0.0
    command = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, env=_environment(home), stdout=subprocess.DEVNULL) as child:
        process = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.Error):
                cpu, peak = cpu_seconds(process), max(peak, peak_megabytes(process))
            time.sleep(0.1)
    if child.returncode:
        raise SystemExit(f"gazelens {arguments[0]} failed.")
    return Cost(time.perf_counter() - start, cpu, peak)


class Server:
    """A running server whose requests are measured."""

    def __init__(self, pid: int, http: httpx2.Client) -> None:
        self.process, self.http = psutil.Process(pid), http

    def request(self, path: str, method: str = "GET", body: object = None) -> Cost:
        start, cpu = time.perf_counter(), cpu_seconds(self.process)
        with self.http.stream(method, path, json=body) as response:
            response.raise_for_status()
            for _ in response.iter_raw():
                pass
        seconds = time.perf_counter() - start
        return Cost(seconds, cpu_seconds(self.process) - cpu, peak_megabytes(self.process))


@contextmanager
def serving(home: Path) -> Iterator[Server]:
    """A `gazelens serve` on this data folder and a free port, for the length of the block."""
    command = [*COMMAND, "serve", "--port", "0", "--no-browser", "--no-demo"]
    with subprocess.Popen(
        command, env=_environment(home), stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout
            if not (address := re.search(r"http://\S+(?=/)", child.stdout.readline())):
                raise SystemExit("gazelens serve did not start.")
            with httpx2.Client(base_url=address[0], trust_env=False, timeout=None) as http:
                http.get("/healthz").raise_for_status()
                yield Server(child.pid, http)
        finally:
            child.terminate()
