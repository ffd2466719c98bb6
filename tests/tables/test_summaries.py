import statistics

import numpy as np
import pytest

from synth_engine.tables import read_sheet

RNG = np.random.default_rng(1)
ORDERS = [(qty, price, qty * price) for qty, price in RNG.integers(1, 10, (20, 2)).tolist()]


def line(label, numbers):
    return ",".join([label, *(f"{number:g}" for number in numbers)])


def items(rows, first=0):
    return [line(f"P{index}", row) for index, row in enumerate(rows, first)]


def summary(label, statistic, rows):
    return line(label, [round(statistic(column), 2) for column in zip(*rows, strict=True)])


def skipped(lines, header="item,qty,price,cost"):
    sheet = read_sheet("\n".join([header, *lines]).encode(), "log.csv")
    return [text for number, text in enumerate(lines, 2) if number not in sheet.row_numbers]


@pytest.mark.parametrize(
    "footer",
    [
        [sum],
        [statistics.mean],
        [statistics.stdev],
        [statistics.mean, statistics.pstdev],
        [min, max, statistics.median],
        [len, sum, statistics.mean, statistics.variance],
    ],
)
def test_a_footer_is_told_by_its_numbers_in_any_language(footer):
    below = [
        summary(f"Итог {'абвг'[at]}", statistic, ORDERS) for at, statistic in enumerate(footer)
    ]
    assert skipped(items(ORDERS) + below) == below


def test_a_total_may_leave_a_column_empty_average_it_or_have_no_label():
    qty, price, cost = map(sum, zip(*ORDERS, strict=True))
    for total in (f"All,{qty},,{cost}", f"All,{qty},{price / 20},{cost}", f",,,{cost}"):
        assert skipped([*items(ORDERS), total]) == [total]
    bare = [",".join(map(str, row)) for row in [*ORDERS, (qty, price, cost)]]
    assert skipped(bare, "qty,price,cost") == bare[-1:]


def test_a_total_of_numbers_that_are_shown_rounded():
    values = RNG.uniform(0, 9, (40, 3))
    total = line("All", values.sum(axis=0).round(2))
    assert skipped([*items(values.round(2)), total]) == [total]


def test_a_total_above_its_rows():
    total = summary("All", sum, ORDERS)
    assert skipped([total, *items(ORDERS)]) == [total]


@pytest.mark.parametrize("statistic", [sum, statistics.mean])
def test_subtotals_between_groups_and_the_total_below_them(statistic):
    lines, summaries = [], []
    for start, stop in ((0, 7), (7, 8), (8, 11), (11, 20)):
        summaries.append(summary("Group", statistic, ORDERS[start:stop]))
        lines += [*items(ORDERS[start:stop], start), summaries[-1]]
    summaries.append(summary("All", statistic, ORDERS))
    assert skipped([*lines, summaries[-1]]) == summaries


def test_a_first_row_with_a_bad_cell_is_no_count_of_the_rest():
    sheet = read_sheet(b"a,b,y\n#DIV/0!,2,3\n2.5,4,10\n3.5,1,3.5\n4,3,12", "log.csv")
    assert sheet.row_numbers.tolist() == [2, 3, 4, 5]


def test_a_summarys_label_is_no_category():
    lines = [line("ab"[row % 2], numbers) for row, numbers in enumerate(ORDERS)]
    text = "\n".join(["shop,qty,price,cost", *lines, summary("Total", sum, ORDERS)])
    assert read_sheet(text.encode(), "log.csv").column("shop").labels == ("a", "b")


@pytest.mark.parametrize(
    "lines",
    [
        ["Good,5,3,15", "Poor,6,1,6", "Good,7,3,21", "Average,9,2,18"],
        ["Good,5,3,15", "Poor,6,1,6", "Good,7,3,21", "Total,9,2,18"],
        # The centre of a designed experiment, and a row to predict.
        ["a,10,1,3", "b,30,1,8", "c,10,2,4", "d,30,2,14", "e,20,1.5,6.5"],
        ["a,1,1,1", "a,2,2,4", "a,3,3,9", "a,2,2,"],
    ],
)
def test_a_row_of_data_is_kept_whatever_it_is_called(lines):
    assert skipped(lines) == []


def test_rows_of_data_hardly_ever_pass_for_summaries():
    rng, lost = np.random.default_rng(0), 0
    for _ in range(150):
        low, high = rng.choice([0, 1, -5]), rng.choice([2, 4, 10, 100])
        a, b = rng.integers(low, high, (2, rng.choice([4, 8, 20, 60]))) / rng.choice([1, 10])
        columns = [(a, b, a * b), (a, b, a + b), (a, 2 * a, 3 * a)][rng.integers(3)]
        rows = list(zip(*columns, strict=True))
        assert not skipped(items(rows))
        # With a name of its own, every row looks as a summary does.
        lost += bool(skipped([line("x" * (at + 1), row) for at, row in enumerate(rows)]))
    assert lost <= 1
