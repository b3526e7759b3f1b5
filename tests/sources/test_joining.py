import pandas as pd
import pytest

import evenhand
from evenhand import InputError
from tests.sources.samples import TINY, cells, figures, loans, read, saved
from tests.support import one

PEOPLE = ["person", "sex", "region", "zone"]


def test_a_join_gives_the_whole_tables_result(tmp_path):
    loans()[PEOPLE][::-1].to_parquet(tmp_path / "people.parquet")
    loans()[["person", "repaid"]].sample(frac=1, random_state=0).to_csv(tmp_path / "paid.csv")
    decisions = loans()[["person", "score", "amount"]]
    joined = {"join": [tmp_path / "people.parquet", tmp_path / "paid.csv"], "join_on": "person"}
    assert figures(decisions, **joined) == figures(loans())


def test_unmatched_rows_are_counted_by_group_on_both_sides(tmp_path):
    main = pd.DataFrame({"k": range(203), "g": ["a"] * 100 + ["b"] * 100 + ["c"] * 3})
    other = pd.DataFrame({"k": [*range(170), *range(900, 912)], "d": 1, "h": "x"})
    other.loc[170:, "h"] = "y"
    other.to_csv(tmp_path / "d.csv")
    result = evenhand.audit(
        main, groups=["g", "h"], decision="d", join=tmp_path / "d.csv", join_on="k"
    )
    table = result.tables["join"]
    assert [one(table, group=group).unmatched for group in "ab"] == [0, 30]
    assert pd.isna(one(table, group="c").unmatched)
    assert one(table, group="y").unmatched == 12
    rows = dict(zip(result.tables["rows"]["reason"], result.tables["rows"]["rows"], strict=True))
    assert rows == {"read": 203, "audited": 170, "no decision": 33}
    texts = [finding.text for finding in result.findings if finding.code == "unmatched-rows"]
    assert "33 of 203" in texts[0]
    assert "g is b: 30.0%" in texts[0]
    assert "12 of 182" in texts[1]


def test_keys_match_however_they_were_saved_and_blanks_never_do(tmp_path):
    main = saved(tmp_path, "k,y,d\n7.0,1,1\n 120,1,0\n,1,1\n7,2,1\n")
    other = saved(tmp_path, "Y,Ref,g\n1,120,b\n1,007,a\n1,,c\n1,,c\n", "o.csv")
    table = read(main, join=other, join_on=["k=ref", "y"])
    assert cells(table, "g") == ["a", "b", None, None]
    assert table.place(0) == "t.csv, row 2 with o.csv, row 3"


def test_duplicate_keys_are_refused_by_place(tmp_path):
    once, twice = "k,g\nMARKER,a\nx,b\n", "k,d\nMARKER,1\nx,0\nMARKER,0\n"
    once, twice = saved(tmp_path, once, "once.csv"), saved(tmp_path, twice, "twice.csv")
    for main, other in ((once, twice), (twice, once)):
        with pytest.raises(
            InputError, match=r"twice.csv, row 4 repeats twice.csv, row 2"
        ) as caught:
            read(main, join=other, join_on="k")
        assert "MARKER" not in str(caught.value)
    for allowed in ({"id": "k"}, {"join_repeats": True}):
        assert cells(read(twice, join=once, join_on="k", **allowed), "g") == ["a", "b", "a"]
        with pytest.raises(InputError, match="duplicate key"):
            read(once, join=twice, join_on="k", **allowed)


@pytest.mark.parametrize(
    ("content", "message"),
    [("key,g\n9,a\n", "no row of t.csv has a key"), ("keys,g\n1,a\n", 'did you mean "keys"')],
)
def test_a_join_that_cannot_work_says_why(content, message, tmp_path):
    joined = {"join": saved(tmp_path, content, "o.csv"), "join_on": "key"}
    with pytest.raises(InputError, match=message):
        evenhand.audit(data=saved(tmp_path, "key,d\n1,1\n"), **TINY, **joined)
