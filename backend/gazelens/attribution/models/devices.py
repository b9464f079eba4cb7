"""Choose the device that models run on. Asking for it initialises CUDA."""

import torch

from gazelens.errors import GazelensError


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.mps.is_available() else "cpu"


def choose_device(name: str = "auto") -> torch.device:
    """The named device, checked to work. "auto" is CUDA, else MPS, else the CPU."""
    if name == "auto":
        name = _best_device()
    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise GazelensError(
            f"The device {name!r} cannot be used here. Set GAZELENS_DEVICE to auto or cpu."
        ) from error
    return torch.device(name)


def describe_device(name: str = "auto") -> str:
    """A line for people, with a GPU's name and memory or the CPU's number of threads."""
    device = choose_device(name)
    if device.type == "cuda":
        gpu = torch.cuda.get_device_properties(device)
        return f"{device}: {gpu.name}, {gpu.total_memory / 2**30:.0f} GiB"
    if device.type == "cpu":
        threads = torch.get_num_threads()
        return f"cpu: {threads} {'threads' if threads > 1 else 'thread'}"
    return str(device)
