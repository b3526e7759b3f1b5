"""What happens to each group?"""

from evenhand.case import Case
from evenhand.core.blocks import ATTRIBUTE, GROUP, Block, Cell, Chart, Column, Grid, Note
from evenhand.core.metrics import RATES
from evenhand.core.section import Section
from evenhand.core.tidy import groups_table

RATE = Column("value", "Rate", "percent", ("low", "high"))
MOST_UNFOLDED = 4


def run(case: Case) -> Section:
    judgement, settings = case.judgement, case.settings
    checked = list(settings.limits())
    meanings = " ".join(f"{RATES[m].words.capitalize()} is {RATES[m].meaning}." for m in checked)
    blocks: list[Block] = [Note(f"{meanings} Each line is a 95% interval.")]
    breached = {gap.attribute for gap in judgement.checks if gap.verdict == "breach"}
    hollow = f"Hollow marks are in no gap: under {settings.gap_size:,} people, or of unknown group."
    for place, (name, rates) in enumerate(judgement.rates.items()):
        blocks.append(
            Chart(
                f"By {name}",
                "groups",
                "intervals",
                GROUP,
                RATE,
                panel="metric",
                where={"attribute": [name], "metric": [*checked]},
                folded=name not in settings.groups
                or (place >= MOST_UNFOLDED and name not in breached),
                caption=None if rates.in_gap.all() else hollow,
                solid="in_gap",
            )
        )
    main = [
        m
        for m in dict.fromkeys([*checked, "accuracy", "precision"])
        if m in judgement.overall.metrics
    ]
    rest = [metric for metric in judgement.overall.metrics if metric not in main]
    size = Column("size", "Records" if settings.id else "People", "count")
    who = [ATTRIBUTE, GROUP, size, Column("in_gap", "Compared")]
    halves = [
        ("Every group, in figures", main, who),
        ("Every group’s other measures", rest, who[:2]),
    ]
    for title, metrics, columns in halves:
        where: dict[str, list[Cell]] = {"metric": [*metrics]}
        if metrics:
            blocks.append(
                Grid(title, "groups", columns, where, True, across="metric", cells=[RATE])
            )
    table = groups_table([judgement.overall, *judgement.rates.values()])
    return Section("rates", "Each group’s rates", blocks, {"groups": table})
