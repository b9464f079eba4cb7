"""The table of attribution methods.

A method is a module with `score(model, probes, options, progress)`, which returns one `Scored`
for each probe. It is imported only where a model runs.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    title: str
    file: str
    options: tuple[str, ...]  # the fields of MethodOptions that it reads
    single_pass: bool = False  # its one forward pass also gives the prediction
    signed: bool = False

    @property
    def module(self) -> str:
        return f"{__name__}.{self.file}"


METHODS = {
    "gradient": Method("Gradient", "gradient", ("reduction",), single_pass=True),
    "gradient-x-input": Method("Gradient × input", "gradient", ("reduction",), single_pass=True),
    "smoothgrad": Method("SmoothGrad", "smoothgrad", ("reduction", "draws", "noise", "seed")),
    "integrated-gradients": Method(
        "Integrated gradients (IG)", "integrated", ("reduction", "variant", "baseline", "steps")
    ),
    "attention": Method("Attention", "attention", ("layer", "query"), single_pass=True),
    "attention-rollout": Method(
        "Attention rollout", "rollout", ("layer", "query"), single_pass=True
    ),
    "occlusion": Method("Occlusion", "occlusion", ("removal",), signed=True),
    "lime": Method("LIME", "lime", ("samples", "removal", "seed"), signed=True),
    "kernel-shap": Method("KernelSHAP", "kernel_shap", ("samples", "removal", "seed"), signed=True),
}
