"""What happens to each group?"""

from evenhand.case import Case
from evenhand.core.blocks import ATTRIBUTE, GROUP, METRIC, Block, Chart, Column, Grid
from evenhand.core.section import Section
from evenhand.core.tidy import groups_table

RATE = Column("value", "Rate", "percent", ("low", "high"))


def run(case: Case) -> Section:
    judgement = case.judgement
    table = groups_table([judgement.overall, *judgement.rates.values()])
    checked = list(case.settings.limits())
    blocks: list[Block] = [
        Chart(
            name,
            "groups",
            "intervals",
            GROUP,
            RATE,
            panel="metric",
            where={"attribute": [name], "metric": [*checked]},
        )
        for name in judgement.rates
    ]
    blocks.append(Grid("Every rate", "groups", [ATTRIBUTE, GROUP, METRIC, RATE], folded=True))
    return Section("rates", "Each group's rates", blocks, {"groups": table})
