"""Which run's layers and heads are shown."""

from collections.abc import Sequence

from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.maps import Maps
from gazelens.saliency.runs import Run
from gazelens.saliency.saliency_map import SaliencyMap
from gazelens.saliency.sources import Source


class HeadsChoices(MetricChoices):
    def default_run(self, runs: Sequence[Run]) -> Run | None:
        """The newest that keeps its heads, else the newest that keeps its layers."""
        with_layers = [run for run in runs if run.sizes["layer"]]
        candidates = [run for run in with_layers if run.sizes["head"]] or with_layers
        return candidates[-1] if candidates else None

    def subject(self, maps: Maps) -> SaliencyMap | None:
        """The chosen run if it has layers; it may have been chosen on another page. Else the
        default among the runs of its model, or of any. None if no trained run has layers."""
        trained = [run for run in maps.runs if not run.is_control]
        same_model = []
        source = Source.parse(self.run) if self.run else None
        if source and source.kind == "run":
            chosen = maps.run(source.name)
            if chosen.sizes["layer"]:
                return self.map(maps, source)
            same_model = [run for run in trained if run.row.model == chosen.row.model]
        default = self.default_run(same_model) or self.default_run(trained)
        return self.map(maps, Source("run", default.id)) if default else None
