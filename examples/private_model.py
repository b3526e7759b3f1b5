"""Fits one model that is safe to publish, at a budget that was chosen beforehand."""

from evenhand.models.private import PrivateLinearRegression
from evenhand.sources.scenarios import scenario

people = scenario("salary").generate(rows=5000).frame
model = PrivateLinearRegression(
    epsilon=1, bounds={"experience": (0, 20)}, target_bounds=(0, 120_000)
).fit(people[["experience"]], people["salary"])
print(f"salary = {model.intercept_:,.0f} + {model.coef_[0]:,.0f} × experience")
