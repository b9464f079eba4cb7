"""A training's whole state in one safetensors file, which is replaced at once or not at all."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.optim import Optimizer


def save_state(
    path: Path, groups: Mapping[str, Mapping[str, Tensor]], optimizer: Optimizer, state: Any
) -> None:
    """`groups` are named sets of weights, and `state` is anything that JSON can spell."""
    moments = {f"adam {n}": own for n, own in optimizer.state_dict()["state"].items()}
    tensors = {
        f"{group}/{name}": tensor.detach().cpu().contiguous()
        for group, own in {**groups, **moments}.items()
        for name, tensor in own.items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}")
    save_file(tensors, partial, {"state": json.dumps(state)})
    partial.replace(path)


def load_state(path: Path, optimizer: Optimizer) -> tuple[dict[str, dict[str, Tensor]], Any]:
    """Restores the optimizer, and returns the groups that were not empty and the state."""
    groups: dict[str, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as stored:
        state = json.loads(stored.metadata()["state"])
        for key in stored.keys():  # noqa: SIM118 (it is no mapping)
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = stored.get_tensor(key).clone()
    moments = {int(g.split()[1]): groups.pop(g) for g in list(groups) if g.startswith("adam ")}
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    return groups, state
