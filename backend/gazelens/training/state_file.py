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

_OPTIMIZER_PREFIX = "adam "  # before a parameter's number, in the name of its group


def save_state(
    path: Path, groups: Mapping[str, Mapping[str, Tensor]], optimizer: Optimizer, state: Any
) -> None:
    """Write `groups`, which are named sets of weights, the optimizer, and any JSON as `state`."""
    per_parameter = optimizer.state_dict()["state"]
    moments = {
        f"{_OPTIMIZER_PREFIX}{number}": group_tensors
        for number, group_tensors in per_parameter.items()
    }
    tensors = {
        f"{group}/{name}": tensor.detach().cpu().contiguous()
        for group, group_tensors in {**groups, **moments}.items()
        for name, tensor in group_tensors.items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_suffix(f".{os.getpid()}")
    save_file(tensors, temporary, {"state": json.dumps(state)})
    temporary.replace(path)


def load_state(path: Path, optimizer: Optimizer) -> tuple[dict[str, dict[str, Tensor]], Any]:
    """Restore the optimizer, and return the groups that were not empty and the state."""
    groups: dict[str, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as stored:
        state = json.loads(stored.metadata()["state"])
        for key in stored.keys():  # noqa: SIM118 (it is no mapping)
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = stored.get_tensor(key).clone()
    moments = {}
    for group in list(groups):
        if group.startswith(_OPTIMIZER_PREFIX):
            moments[int(group.removeprefix(_OPTIMIZER_PREFIX))] = groups.pop(group)
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    return groups, state
