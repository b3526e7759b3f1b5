"""The capacity section's words, tables and charts."""

from evenhand.analyses.capacity.sharing import FLOOR, LOTTERY
from evenhand.core.blocks import ATTRIBUTE, GROUP, METRIC, Block, Cell, Chart, Column, Grid, Note
from evenhand.core.focus import Focus
from evenhand.core.metrics import metric_words
from evenhand.settings import Settings

CAPACITY = Column("capacity", "Capacity", "count")
TIES = ("tie_low", "tie_high")


def point_blocks(settings: Settings, metric: str, capacities: list[int]) -> list[Block]:
    each = f" in each {settings.capacity_per}" if settings.capacity_per else ""
    rate = Column("value", metric_words(metric).capitalize(), "percent", TIES)
    rates: list[Cell] = ["selection_rate", "recall", "precision"]
    keys = [CAPACITY, ATTRIBUTE, GROUP]
    return [
        Note(
            f"Places go to the highest scores{each}. People tied on the last score share the last "
            "places equally; a range shows how far breaking those ties could move a figure."
        ),
        Chart(
            f"{rate.heading} at each capacity",
            "capacity",
            "bars",
            GROUP,
            Column("value", rate.heading, "percent"),
            series="capacity",
            names={str(places): f"capacity {places:,}" for places in capacities},
            panel="attribute",
            where={"metric": [metric], "attribute": [*settings.groups]},
        ),
        Grid(
            "People selected",
            "capacity",
            [*keys, Column("value", "Selected", "number", TIES)],
            {"metric": ["selected"]},
            folded=True,
        ),
        Grid(
            "Rates at each capacity",
            "capacity",
            [*keys, METRIC, Column("value", "Rate", "percent", TIES)],
            {"metric": rates},
            folded=True,
        ),
    ]


def curve_blocks(settings: Settings, labelled: bool) -> list[Block]:
    metrics = ["recall", "selection_rate", "precision"] if labelled else ["selection_rate"]
    charts: list[Block] = [
        Chart(
            f"{metric_words(metric).capitalize()} as capacity grows",
            "capacity_curves",
            "lines",
            CAPACITY,
            Column(metric, metric_words(metric).capitalize(), "percent"),
            series="group",
            panel="attribute",
            folded=metric != metrics[0],
        )
        for metric in metrics
    ]
    title = f"Capacity from which the measured gap stays under {100 * settings.tolerance:g} points"
    return [*charts, Grid(title, "capacity_needed", [ATTRIBUTE, METRIC, CAPACITY])]


def sharing_blocks(focus: Focus, labelled: bool) -> list[Block]:
    columns = [
        Column("method", "Way of sharing"),
        Column("selection_rate_gap", "Selection gap", "points"),
    ]
    if labelled:
        columns += [
            Column("recall", f"Recall, {focus.group}", "percent"),
            Column("recall_gap", "Recall gap", "points"),
            Column("found", "Positives found", "count"),
            Column("lost", "Positives lost", "count"),
        ]
    title = f"What if the first capacity were shared differently by {focus.column}"
    return [
        Grid(title, "sharing", [*columns, Column("uses_group", "Uses the group")]),
        Note(
            "Proportional gives each group places in line with its size. The floor assures each "
            f"{FLOOR:.0%} of that, and the rest go by score. Part lottery draws {LOTTERY:.0%} of "
            "the places at random. Equal recall is fitted to these same rows, so new rows will "
            "show a wider gap. Using a person's group to decide is barred in some fields, such "
            "as US hiring and credit."
        ),
    ]
