"""What the user chooses."""

from collections.abc import Sequence

from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.runs import Run
from gazelens.saliency.sources import Source


class HeadsChoices(MetricChoices):
    def default_run(self, runs: Sequence[Run]) -> Run | None:
        """The newest that keeps its heads, else the newest that keeps its layers."""
        layered = [run for run in runs if run.sizes["layer"]]
        return next(reversed([run for run in layered if run.sizes["head"]] or layered), None)

    def subject(self, maps: Maps) -> SaliencyMap | None:
        """The run is a choice of every page, so it may be one that has no layers."""
        asked = Source.parse(self.run) if self.run else None
        run = maps.run(asked.name) if asked and asked.kind == "run" else None
        if asked and run and run.sizes["layer"]:
            return self.map(maps, asked)
        real = [each for each in maps.runs if not each.is_control]
        same = [each for each in real if run and each.row.model == run.row.model]
        run = self.default_run(same) or self.default_run(real)
        return self.map(maps, Source("run", run.id)) if run else None
