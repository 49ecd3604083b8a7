"""A file as people save it gives the clean file's table."""

import bz2
import gzip
import io
import tarfile
import zipfile
from datetime import date, time

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from bets.data.export import write_csv
from bets.data.files import archives as documents
from bets.data.files import load
from bets.data.tables.read import (
    Reading,
    read_forecasts,
    read_outcomes,
    read_positions,
    read_prices,
    read_quotes,
    read_results,
)
from bets.errors import InputError

TABLES = {
    read_outcomes: "A,margin,weight\n1,-2.5,1\n0,1.125,2\n0,3,1\n",
    read_quotes: "contract,yes_ask,probability\nZoë,0.45,0.5\n007,0.125,0.2\nNA,0.3,0.3\n",
    read_positions: "contract,side,quantity,price\nZoë,yes,1500,0.45\nB,no,2.5,0.4\n",
    read_forecasts: "date,Zoë,B\n2024-10-03,0.55,0.1\n2024-10-14,0.525,0.2\n",
    read_prices: "time,contract,back\n2024-10-03 12:30,Zoë,2.125\n2024-10-14 01:30,B,2.2\n",
    read_results: "contract,result,close\nZoë,won,2024-11-05\nB,0.5,2024-11-15\n",
}


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def quoted(line):
    return ",".join(f'"{cell}"' for cell in line.split(","))


VARIANTS = {
    "european": lambda text: text.replace(",", ";").replace(".", ","),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "My bets, October\n\n" + text,
    "padded title": lambda text: "My bets,,\n,,\n" + text,
    "gaps": lambda text: "\n" + text.replace("\n", "\n\n,,\n \n"),
    "spaces": lambda text: text.replace(",", " , "),
    "quoted": each_line(quoted),
    "quoted and spaced": each_line(lambda line: quoted(line).replace(",", ", ")),
    "trailing commas": each_line(lambda line: line + ",,"),
    "empty first column": each_line(lambda line: "," + line),
    "joined": lambda text: text + text.splitlines()[0],
    "footnote": lambda text: text + "\nSource: my model\n",
    "gzip": lambda text: gzip.compress(text.encode()),
}


def plain(table):
    return table.frame.drop("row", strict=False)


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_of_the_six_tables(saved, variant):
    for read, text in TABLES.items():
        clean = plain(read(saved(text, "clean.csv")))
        assert clean.height >= 2
        assert plain(read(saved(VARIANTS[variant](text)))).equals(clean), read.__name__


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_option(saved, encoding):
    path = saved(TABLES[read_quotes].encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read_quotes(path)
    assert read_quotes(path, Reading(encoding=encoding)).frame["contract"][0] == "Zoë"


def test_a_surprise_far_down_a_file_is_read_or_placed(saved):
    start = "contract,price\n" + "".join(f"c{index},0.5\n" for index in range(5000))
    assert read_quotes(saved(start + "last,62%\n")).frame["yes_ask"][-1] == 0.62
    assert read_quotes(saved(start + '5" nail,0.5\n6" nail,0.4\n')).frame.height == 5002
    odds = start.replace("price", "odds").replace("0.5", "2.5") + "last,+150\n"
    assert read_quotes(saved(odds)).frame["yes_ask"][-1] == 0.4
    days = "date,contract,price\n" + "".join(f"2020-01-01,c{index},0.5\n" for index in range(5000))
    assert read_prices(saved(days + "13-04-20,last,0.5\n")).frame["time"][-1].year == 2020
    for ending, message in [
        (b"last,0,62\n", "row 5002: 3 cells"),
        (b'"open,0.5\nlast,0.5\n', "row 5002: a quote"),
        (b'last,"', "row 5002: a quote"),
        (b"Zo\xeb,0.5\n", "--encoding"),
    ]:
        with pytest.raises(InputError, match=message):
            read_quotes(saved(start.encode() + ending))


def test_a_total_is_dropped_only_if_it_adds_up(saved):
    rows = "contract,odds\nA,2\nB,3\nTotal,{}\n"
    assert read_quotes(saved(rows.format(5))).frame.height == 2
    assert read_quotes(saved(rows.format(1.9))).frame.height == 3


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x\n0,5\n1,5\n", {"x": [0.5, 1.5]}),
        ("Draws\nx\n1\n0\n", {"x": [1, 0]}),
        ("2020,2024\n1,0\n0,1\n", {"2020": [1, 0], "2024": [0, 1]}),
        ("winner,state\nAnn,PA\nBob,WI\n", {"winner": ["Ann", "Bob"], "state": ["PA", "WI"]}),
        ("winner\nAnn\nBob\n7\n", {"winner": ["Ann", "Bob", "7"]}),
        ("Yes,No\n1,0\n", {"Yes": [1], "No": [0]}),
        ("Run:,2024-01-01\n\nA,B\n1,0\n0,1\n", {"A": [1, 0], "B": [0, 1]}),
    ],
)
def test_the_header_of_outcomes_is_found_with_no_names_to_go_by(saved, text, columns):
    assert read_outcomes(saved(text)).frame.to_dict(as_series=False) == columns


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 1, row)
    return path


def test_a_workbook_reads_as_its_csv_does(saved, tmp_path):
    rows = [[], ["My model"], [], ["Date", "contract", "probability"]]
    rows += [[date(2024, 10, 3), 7, 1 / 3], [], [date(2024, 10, 4), "B", 0.5]]
    path = workbook(tmp_path / "book.xlsx", Notes=[["hello"]], Data=rows)
    clean = saved(f"date,contract,probability\n2024-10-03,7,{1 / 3}\n2024-10-04,B,0.5\n")
    assert plain(read_forecasts(path)).equals(plain(read_forecasts(clean)))
    assert read_forecasts(path).frame["row"].to_list() == [5, 7]


def test_a_date_typed_as_text_among_real_ones_leaves_them_dates(tmp_path):
    rows = [["date", "A"], [date(2024, 10, 3), 0.5], ["14 Oct 2024", 0.6]]
    times = read_forecasts(workbook(tmp_path / "book.xlsx", Data=rows)).frame["time"]
    assert times.dt.hour().to_list() == [23, 23]


def test_a_race_named_by_its_time_keeps_that_name(tmp_path):
    rows = [["market", "contract", "odds"], [time(14, 30), "A", 2], [time(15), "B", 3]]
    frame = read_quotes(workbook(tmp_path / "book.xlsx", Data=rows)).frame
    assert frame["market"].to_list() == ["14:30", "15:00"]


def test_odds_that_a_spreadsheet_made_a_date_are_refused(tmp_path):
    rows = [["contract", "odds"], ["A", date(2024, 2, 5)]]
    with pytest.raises(InputError, match="row 2, column odds"):
        read_quotes(workbook(tmp_path / "book.xlsx", Data=rows))


def test_two_sheets_that_fit_need_a_choice(tmp_path):
    one, other = ([["contract", "price"], ["A", price]] for price in (0.4, 0.6))
    path = workbook(tmp_path / "book.xlsx", Monday=one, Tuesday=other)
    with pytest.raises(InputError, match=r"Monday, Tuesday.*--sheet"):
        read_quotes(path)
    assert read_quotes(path, Reading(sheet="Tuesday")).frame["yes_ask"][0] == 0.6


def test_tables_too_large_to_hold_are_refused_before_loading(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "A")
        sheet.write("CV600000", 1)
    with pytest.raises(InputError, match="stray cell"):
        read_outcomes(path)
    monkeypatch.setattr(load, "MOST_CELLS", 3)
    pl.DataFrame({"A": [0, 1], "B": [1, 0]}).write_parquet(path := tmp_path / "draws.parquet")
    with pytest.raises(InputError, match="has 4 cells"):
        read_outcomes(path)


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame({"A": [True, False], "x": [1, 2]})
    frame.write_parquet(path := tmp_path / "draws[1].bin")
    assert read_outcomes(path).frame.equals(frame)


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"PAR1 and no more",
        b"PK\x03\x04 and no more",
        b"\xd0\xcf\x11\xe0 and no more",
        bz2.compress(b"contract,price\nA,0.5\n")[:-9],
        zipped(**{"xl/workbook.xml": "no"}),
        zipped(a="contract,price\nA,0.5\n", b="contract,price\nB,0.5\n"),
        bytes(range(256)),
        b'{"markets": [',
        b'{"a":' * 100_000,
        b"<html><body>Not found</body></html>",
    ],
    ids=range(10),
)
def test_a_damaged_or_foreign_file_is_refused_by_name(saved, content):
    with pytest.raises(InputError, match=r"table\.csv"):
        read_quotes(saved(content))


def test_a_missing_file_and_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_quotes(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="no files"):
        read_quotes(tmp_path)


def test_archives_past_the_limits_are_refused(saved, monkeypatch):
    monkeypatch.setattr(documents, "_SMALL", 1 << 20)
    text = b"contract,price\n" + b"\n" * (4 << 20)
    member = tarfile.TarInfo("big.csv")
    member.size = 1 << 32
    for packed in (bz2.compress(text), zipped(a=text), member.tobuf() + b"contract"):
        with pytest.raises(InputError, match="unpacks to over"):
            read_quotes(saved(packed))
    nested = b"contract,price\nA,0.5\n"
    for _ in range(documents.MOST_DEPTH):
        nested = gzip.compress(nested)
    assert read_quotes(saved(nested)).frame.height == 1
    with pytest.raises(InputError, match="deep"):
        read_quotes(saved(gzip.compress(nested)))


NAMES = st.text("=+-@'\", aB1", min_size=1, max_size=6).filter(
    lambda name: name == " ".join(name.split())
)


@given(st.lists(NAMES, min_size=1, max_size=4, unique=True))
def test_exported_names_stay_text_and_read_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "exported.csv"
    write_csv(pl.DataFrame({"contract": names, "price": 0.5}), path)
    cells = pl.read_csv(path, infer_schema=False)["contract"]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert read_quotes(path).frame["contract"].to_list() == names


def test_an_exported_heading_stays_text_and_numbers_stay_numbers(tmp_path):
    frame = pl.DataFrame({"=SUM(A1)": [-1.5, 2.0]})
    write_csv(frame, path := tmp_path / "outcomes.csv")
    assert path.read_text() == "'=SUM(A1)\n-1.5\n2.0\n"
    assert read_outcomes(path).frame.equals(frame)


def test_an_empty_column_in_a_workbook_passes_in_silence(tmp_path, caplog):
    frame = pl.DataFrame({"contract": ["A"], "rule": [None], "price": [0.4]})
    frame.write_excel(tmp_path / "book.xlsx")
    assert read_quotes(tmp_path / "book.xlsx").frame["yes_ask"][0] == 0.4
    assert not caplog.records


def test_a_formula_that_failed_is_not_left_blank_in_silence(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["contract", "odds", "probability"])
        sheet.write_row(1, 0, ["A", 2])
        sheet.write_formula("C2", "=1/0", None, "#DIV/0!")
    assert any("the first at C2" in note for note in read_quotes(tmp_path / "book.xlsx").notes)


def test_jottings_beside_a_table_may_run_past_its_end(saved):
    frame = read_quotes(saved("contract,odds,,\nA,4,,Kelly\n,,,Bankroll\n")).frame
    assert frame.select("contract", "yes_ask").rows() == [("A", 0.25)]


def test_a_date_may_head_a_contracts_column(tmp_path):
    rows = [["time", "Never", date(2024, 12, 31)], ["2024-10-03", 0.3, 0.6]]
    frame = read_forecasts(workbook(tmp_path / "book.xlsx", Data=rows)).frame
    assert frame["probability"].to_list() == [0.3, 0.6]
    assert frame["contract"][1].startswith("2024-12-31")
