"""Dates and labels as people write them, put in the order of time."""

import numpy as np
import pandas as pd
import pytest

from strat_env.fitting.periods import Periods


def periods(labels, cutoffs=620.0, groups=None, current=None):
    cutoffs = np.broadcast_to(np.array(cutoffs, dtype=float), len(cutoffs if labels is None else labels))
    return Periods.of(cutoffs, None if labels is None else np.array(labels, dtype=object), groups, current)


@pytest.mark.parametrize(
    "labels",
    [
        ["2022", "2023", "2024"],
        ["9", "10", "11"],
        ["2023-12", "2024-01", "2024-10"],
        ["202312", "202401", "202410"],
        ["12/2023", "1/2024", "10/2024"],
        ["Dec-23", "Jan-24", "Oct-24"],
        ["December 2023", "April 2024", "May 2024"],
        ["2023Q4", "2024Q1", "2024Q2"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["Q4'23", "Q1'24", "Q2'24"],
        ["FY22", "FY23", "FY24"],
        ["wave 2", "wave 9", "wave 10"],
        ["31.12.2023", "02.01.2024", "01.02.2024"],
        ["12/31/2023", "1/2/2024", "2/1/2024"],
        ["01/12/2023", "01/01/2024", "01/02/2024"],
        ["31DEC2023", "02JAN2024", "01FEB2024"],
    ],
    ids=lambda labels: labels[0],
)
def test_labels_are_put_in_the_order_of_time_whatever_the_order_of_the_rows(labels):
    found = periods([labels[at] for at in (2, 0, 1, 0, 2)])
    assert (found.names, found.of_rows.tolist(), found.latest.tolist()) == (labels, [2, 0, 1, 0, 2], [0, 0, 1])


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S+01:00", "%Y%m%d", "%m/%d/%y %I:%M %p", "%b %d, %Y"])
def test_many_dates_are_pooled_by_the_calendar(form):
    found = periods(pd.date_range("2023-02-10", "2024-06-30", freq="7h")[::-1].strftime(form))
    assert (len(found.names), found.names[0], found.names[-1]) == (6, "Feb 2023 to Mar 2023", "Apr 2024 to Jun 2024")
    assert found.of_rows[0] == 5


def test_many_labels_are_pooled_from_the_end():
    assert periods([f"wave {number}" for number in range(1, 10)]).names[::4] == ["wave 1", "wave 8 to wave 9"]


def test_words_go_in_the_order_of_the_rows():
    assert periods(["before", "before", "after"]).names == ["before", "after"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["before", "after", "before"], "nothing tells the order"), (["01/02/2024", "03/01/2024"], "day or the month")],
)
def test_an_order_is_never_guessed(labels, cause):
    with pytest.raises(ValueError, match=cause):
        periods(labels)


def test_the_latest_cutoff_is_the_last_rows_unless_another_is_current_or_they_are_side_by_side():
    cutoffs = np.repeat([640, 600, 620], 10)

    def latest(found):
        return found.cutoffs[found.latest].tolist()

    assert latest(periods(None, cutoffs)) == [620]
    assert latest(periods(None, cutoffs, current=640)) == [640]
    assert latest(periods(None, cutoffs, groups=cutoffs.astype(str))) == [640, 600, 620]
    assert not periods(None, np.tile([640, 600, 620], 10)).is_ordered
