"""From a map and a plan to a validation sample."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.language import translated
from tidewood.measure.classes import choose_classes, joint_name
from tidewood.measure.comparison import UNCERTAIN
from tidewood.measure.layout import amount
from tidewood.measure.maps import MapSource, open_map
from tidewood.measure.sample_layer import LAYER, add_drop_down, check_output, write_sample
from tidewood.measure.sampling import SamplePlan, Strata
from tidewood.outputs import staged_outputs
from tidewood.vectors import writing_features

MANY_POINTS = 2500


def draw_sample(source: MapSource, output: Path, plan: SamplePlan, seed: int) -> dict[str, Any]:
    check_output(output)
    with open_map(source) as opened, staged_outputs(opened.files) as staging:
        path = staging.path(output, LAYER)
        with feedback.stage(0, 0.5):
            strata = Strata(opened)
        hectares = dict(zip(strata.values, strata.hectares, strict=True))
        # The map may be uncertain, but the ground has either changed or not.
        classes = [entry for entry in opened.classes(hectares) if entry != UNCERTAIN]
        target = [c for c in choose_classes(plan.wanted, opened, hectares) if c.value in hectares]
        if not target:
            raise TidewoodError(
                "{name} has no pixel of the class to size the sample for; choose another map or "
                "--class.",
                name=opened.name,
            )
        if not plan.wanted:
            target = [max(target, key=lambda entry: hectares[entry.value])]
        is_target = np.isin(strata.values, [entry.value for entry in target])
        sizes = strata.sizes(plan, is_target)
        with feedback.stage(0.5, 1):
            points = strata.draw(sizes, seed)
        with writing_features(output):
            write_sample(path, opened.grid, strata, points, f"{opened.name}, seed {seed}")
        if path.suffix.lower() == ".gpkg":
            add_drop_down(path, [entry.name for entry in classes])
    if plan.points is None and sizes.sum() > MANY_POINTS:
        feedback.warn(
            "{count:,} points are many to label; accept a wider --precision, or map only the "
            "ground where the class can grow.",
            count=int(sizes.sum()),
        )
    margin = strata.expected_margin(plan, is_target, sizes)
    by_class = dict(zip([opened.describe(v).name for v in hectares], sizes.tolist(), strict=True))
    lines = [
        translated(
            "{count:,} points, for about ± {margin} ha of {name}:",
            count=sizes.sum(),
            margin=amount(margin),
            name=joint_name(target),
        ),
        *(f"  {name}: {count:,}" for name, count in by_class.items()),
    ]
    return {
        "summary": "\n".join(lines),
        "points": int(sizes.sum()),
        "class_points": by_class,
        "expected_margin_hectares": margin,
        "classes": [asdict(entry) for entry in classes],
    }
