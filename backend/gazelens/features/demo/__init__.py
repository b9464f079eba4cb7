"""The demo of the first start: real gaze and real models."""

from gazelens.features.demo import params
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature

FEATURE = Feature(
    jobs=[
        JobKind(
            "Demo",
            "Queue the demo's jobs.",
            params.Demo,
            run="plan_demo",
            offered=False,
        ),
        JobKind(
            "Demo",
            "Add further corpora if they can be reached.",
            params.DemoExtras,
            run="add_extras",
            offered=False,
        ),
        JobKind(
            "Demo",
            "Queue the demo's slow methods.",
            params.DemoSlowMethods,
            run="plan_slow_methods",
            offered=False,
        ),
    ],
)
