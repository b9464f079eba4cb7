"""Choose the device that models run on. Asking for it initialises CUDA."""

import torch

from gazelens.errors import GazelensError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise GazelensError(
            f"The device {name!r} cannot be used here. Set GAZELENS_DEVICE to auto or cpu."
        ) from error
    return torch.device(name)


def describe_device(name: str = "auto") -> str:
    device = choose_device(name)
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        return f"{device}: {card.name}, {card.total_memory / 2**30:.0f} GiB"
    threads = torch.get_num_threads()
    return f"cpu: {threads} thread{'s' * (threads > 1)}" if device.type == "cpu" else str(device)
