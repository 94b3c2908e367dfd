"""How data-report reads a file. These modules need neither pandas nor a sandbox, so the many cases run directly."""

import csv
import importlib
import io
import random
import re
from pathlib import Path

import pytest

SKILL = Path(__file__).parents[2] / "skills" / "data-report"
CLEAN = "item,price,units\nTea,1.5,1200\nCafé,2.25,\nCocoa,-3,15\n"
GERMAN = "item;price;units\nTea;1,5;1.200\nCafé;2,25;\nCocoa;-3;15\n"
EXPECTED = {"item": ["Tea", "Café", "Cocoa"], "price": [1.5, 2.25, -3], "units": [1200, None, 15]}


@pytest.fixture
def read(monkeypatch):
    """Gives a file's columns, as numbers where they are numbers, and its warnings."""
    monkeypatch.syspath_prepend(SKILL)
    tables, values = importlib.import_module("table"), importlib.import_module("values")

    def read(content, decimal=None, dash=None, **options):
        table = tables.read_table(content.encode() if isinstance(content, str) else content, **options)
        reader = values.Values(table, decimal, dash)
        columns = {column.name: reader.read(column) or column.cells for column in table.columns}
        return columns, " ".join(table.warnings + reader.warnings)

    return read


def one_column(*cells, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("name", "value"), *(("x", cell) for cell in cells)])
    return text.getvalue()


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-le"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "colour codes and NUL": CLEAN.replace("Tea", "\x1b[1mTea\x1b[0m\0"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "sep line": "sep=;\n" + GERMAN,
    "thousands": CLEAN.replace("1200", '"1,200"'),
}
LEFT_OUT = {
    "title": ("Sales\n" + CLEAN, "Line 2 was taken as the header"),
    "padded title": ("Sales;;\n;;\n" + GERMAN, "Line 3 was taken as the header"),
    "title with a comma": ("Sales, by item\n" + GERMAN, "Line 2 was taken as the header"),
    "title with quotes": ('"Best" sellers\n' + CLEAN, "Line 2 was taken as the header"),
    "export details": ("Report,Sales\nRows,3\n\n" + CLEAN, "Line 4 was taken as the header"),
    "group names": (",Figures,\n" + CLEAN, "Line 2 was taken as the header"),
    "units": (CLEAN.replace("units\n", "units\n,EUR,boxes\n"), "Line 2 was left out as a row of units"),
    "dashes for units": (CLEAN.replace("units\n", "units\n,-,-\n"), "Line 2 was left out as a row of units"),
    "total": (CLEAN + "Total,0.75,1215\n", "Line 5 ('Total') was left out"),
    "footnote": (CLEAN + "\nPrices include tax\n", "Line 6 ('Prices include tax') was left out"),
    "code fence": (f"```csv\n{CLEAN}```\n", "Line 6 ('```') was left out"),
    "repeated header": (CLEAN.replace("Cocoa", "item,price,units\nCocoa"), "the first on line 4"),
    "short row": (CLEAN.replace("2.25,", "2.25"), "starting with line 3"),
    "word among numbers": (CLEAN.replace("2.25,", "2.25,#REF!"), "'#REF!' on line 3"),
}
REFUSED = {
    "empty": ("", "empty"),
    "header only": ("a,b\n", "no rows"),
    "no header": ("Tea,1.5\nCocoa,3\n", "Line 1 holds numbers"),
    "long row": (CLEAN.replace("Café", "Café, black").replace("2.25,", "2.25,7"), "Line 3 has 4 cells"),
    "bare decimal commas": ("item,price\nTea,1,5\nCocoa,2,5\n", "Line 2 has 3 cells"),
    "open quote": (CLEAN.replace("Café", '"Café'), "line 3 is not closed"),
    "code page": (CLEAN.encode("cp1252"), "Line 3 is not text in the UTF-8 encoding"),
    "workbook": (b"PK\x03\x04\x14\x00", "spreadsheet"),
    "both marks": (one_column("1.5", "2,5"), "'1.5' on line 2 and '2,5' on line 3"),
    "open comma": (one_column("12", "1,234"), "'1,234' on line 3"),
    "point beside lists": ('mass,rooms\n1.234,"1,2"\n', "'1.234' on line 2"),
    "open point": (one_column("12", "1.234", delimiter=";"), "'1.234' on line 3"),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_reads_like_the_clean_file(read, form):
    assert read(SAME[form]) == (EXPECTED, "")


@pytest.mark.parametrize("form", LEFT_OUT)
def test_what_is_left_out_is_named(read, form):
    content, warning = LEFT_OUT[form]
    columns, warnings = read(content)
    assert columns == EXPECTED
    assert warning in warnings


@pytest.mark.parametrize("form", REFUSED)
def test_a_refusal_names_the_cause(read, form):
    content, cause = REFUSED[form]
    with pytest.raises(Exception, match=re.escape(cause)) as refusal:
        read(content)
    assert refusal.value.code == "invalid_params"
    assert refusal.value.suggestion


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1’234.5", 1234.5),
        ("12,34,567", 1234567),
        ("1.234", 1.234),
        ("0,125", 0.125),
        ("-$1,200.00", -1200),
        ("(12.50)", -12.5),
        ("12.50-", -12.5),
        ("−3,5 €", -3.5),
        ("12%", 12),
        ("39.1 mm", 39.1),
        ("1.5E-3", 0.0015),
        (".5", 0.5),
    ],
)
def test_numbers_as_people_write_them(read, cell, value):
    assert read(one_column(cell))[0]["value"] == [value]


@pytest.mark.parametrize("cell", ["2024-01-31", "31.01.2024", "10.0.0.1", "12:30", "555 0100", "4B", "inf", "1e999"])
def test_look_alikes_stay_text(read, cell):
    assert read(one_column(cell))[0]["value"] == [cell]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("price\n1,5\n2\n3,5\n4,5\n", {"price": [1.5, 2, 3.5, 4.5]}),
        ("name\nAda\nLee, Jo\nKim\n", {"name": ["Ada", "Lee, Jo", "Kim"]}),
        ("a,a,a (2),\n1,2,3,4\n", {"a": [1], "a (3)": [2], "a (2)": [3], "column 4": [4]}),
        (",mass\n0,5\n1,6\n", {"column 1": [0, 1], "mass": [5, 6]}),
        ("land,2023,2024\nPeru,1,2\n", {"land": ["Peru"], "2023": [1], "2024": [2]}),
        ("Exported,today\nBy,sales\n\nitem,n\nTea,1\nCocoa,2\n", {"item": ["Tea", "Cocoa"], "n": [1, 2]}),
        ("mass, kg;size, cm\n1,5;2,5\n", {"mass, kg": [1.5], "size, cm": [2.5]}),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", {"id": [1, 2], "tags": ["a;b;c", "d;e;f"]}),
        ("a,b,c,d\nx,,,\ny,,,\nz,1,2,3\n", {"a": [*"xyz"], **{k: [None, None, n] for n, k in enumerate("bcd", 1)}}),
        ("Menu,\nitem,note\nTea,\nCocoa,\n", {"item": ["Tea", "Cocoa"], "note": ["", ""]}),
        ("item,n\n\nTea,few\n\nMate,1\n\nCocoa,2\n", {"item": ["Tea", "Mate", "Cocoa"], "n": [None, 1, 2]}),
        ("item,n\nTea,1\nCocoa,\n", {"item": ["Tea", "Cocoa"], "n": [1, None]}),
    ],
)
def test_awkward_shapes(read, content, columns):
    assert read(content)[0] == columns


def test_mixed_units_are_not_averaged(read):
    columns, warnings = read(one_column("2 kg", "500 g"))
    assert columns["value"] == ["2 kg", "500 g"]
    assert "'2 kg' on line 2 and '500 g' on line 3" in warnings


def test_a_wrong_decimal_mark_gives_text_and_says_so(read):
    columns, warnings = read(one_column("1.5"), decimal=",")
    assert columns["value"] == ["1.5"]
    assert "decimal mark is not ','" in warnings


def test_options_settle_what_the_file_leaves_open(read):
    assert read(one_column("1,234"), decimal=".")[0]["value"] == [1234]
    assert read(one_column("1,234"), decimal=",")[0]["value"] == [1.234]
    assert read(CLEAN.encode("cp1252"), encoding="cp1252")[0] == EXPECTED
    assert read(CLEAN.replace(",", ":"), separator=":")[0] == EXPECTED
    assert read("Doses\n10,20\n1,2\n", header_line=2)[0] == {"10": [1], "20": [2]}


SALES = "Region;Menge;Umsatz\nNord;10;100,50\nSüd;20;200,50\nOst;30;300,50\nWest;40;400,50\n"
SOLD = {"Region": ["Nord", "Süd", "Ost", "West"], "Menge": [10, 20, 30, 40], "Umsatz": [100.5, 200.5, 300.5, 400.5]}


def lines(text):
    return text.replace("/", "\n") + "\n"


def last_column(read, text, **options):
    columns, warnings = read(lines(text), **options)
    return list(columns.values())[-1], warnings


@pytest.mark.parametrize("label", ["Gesamtergebnis", "Total:", "Kokku", "Deutschland", "合計", "2025", ""])
@pytest.mark.parametrize("figures", ["100;1.002,00", ";1.002,00", "100;1.002,01"])
def test_a_total_is_left_out_under_any_label(read, label, figures):
    columns, warnings = read(f"Umsatz 2025;;\n{SALES}{label};{figures}\n")
    assert columns == SOLD
    assert re.search(r"Line 7 \(.*\) was left out as .*total", warnings)


TOTALS = {
    "one column": ("k,v/a,120.5/b,80.25/c,45/Kokku,245.75", [120.5, 80.25, 45]),
    "no label, small numbers": ("k,v/a,1/b,2/,3", [1, 2]),
    "below years": ("year,v/2022,10/2023,20/2024,40/Kokku,70", [10, 20, 40]),
    "below dates": ("day;v/01.02.2025;10/02.02.2025;20/Kokku;30", [10, 20]),
    "beside an average": ("k,price,n,v/a,2,3,6/b,4,5,20/c,3,4,12/Kokku,3,12,38", [6, 20, 12]),
    "rounded shares": ("k,n,v/a,7,33.3%/b,7,33.3%/c,7,33.3%/Kokku,21,100.0%", [33.3] * 3),
    "on top": ("k,n,v/World,23,612/a,5,101/b,7,204/c,11,307", [101, 204, 307]),
    "named subtotals": ("k,v/a,1/b,2/Subtotal,3/c,4/Subtotal,4/d,5/e,6/Subtotal,11/Total,18", [1, 2, 4, 5, 6]),
    "a scheme of subtotals": ("k,v/a,10/b,20/X,30/c,5/d,7/Y,12/Z,42", [10, 20, 5, 7]),
    "bare subtotals": ("g,k,v/N,a,10/N,b,20/N,,30/S,c,5/S,,5/W,d,7/W,e,1/W,,8/,,43", [10, 20, 5, 7, 1]),
    "subtotals on top": (
        "k,n,v/N,12,305/a,5,101/b,7,204/S,14,718/c,11,307/d,3,411/Total,26,1023",
        [101, 204, 307, 411],
    ),
    "headings": ("k,v/N,/a,1/b,2/Sum,3/S,/c,4/d,5/Sum,9", [1, 2, 4, 5]),
    "an average too": ("k,v/a,1/b,2/c,6/Average,3/Total,9", [1, 2, 6]),
    "negative figures": ("k,v/a,100/b,(30)/c,(20)/,50", [100, -30, -20]),
    "rows were filtered out": ("k,v/a,1/b,2/Total,90", [1, 2]),
    "it shows the decimal mark": ("k\tv/a\t1.234/b\t901/Total\t2.135", [1234, 901]),
    "set apart": ("k,v/a,10/b,25//Kokku,35", [10, 25]),
    "shares of a whole": ("k,v/a,50%/b,30%/c,20%/Kokku,100%", [50, 30, 20]),
    "zero": ("k,v/a,10/b,-10/Total,0", [10, -10]),
    "subtotals alone": ("k,v/a,10/b,25/N kokku,35/c,11/d,20/S kokku,31", [10, 25, 11, 20]),
    "a group of one": ("k,v/a,10/b,25/N kokku,35/c,11/S kokku,11/d,1/e,3/W kokku,4/Z,50", [10, 25, 11, 1, 3]),
    "chance within a group": ("k,v/a,10/b,20/c,30/X,60/d,11/e,20/Y,31/Z,91", [10, 20, 30, 11, 20]),
    "a pivot table": ("k,v/N,300/a,100/b,200/S,450/a,150/b,300/Grand Total,750", [100, 200, 150, 300]),
    "a pivot table, one row in a group": ("k,v/N,312/a,100/b,212/S,45/a,45/W,77/a,77/b,0/Z,434", [100, 212, 45, 77, 0]),
    "a pivot table of three levels": ("k,v/N,55/X,55/a,33/b,22/S,19/X,8/a,8/Y,11/b,11/Z,74", [33, 22, 8, 11]),
    "a pivot table, rounded": ("k,v/N,3001/a,1000/b,2000/S,455/a,455/Total,3455", [1000, 2000, 455]),
    "a pivot table, a tiny last row": ("k,v/N,2156/a,1500/b,655/c,1/S,455/a,455/Total,2611", [1500, 655, 1, 455]),
    "an outline below its total": ("k,v/World,581/N,492/a,131/b,361/S,89/c,89", [131, 361, 89]),
    "statistics": ("k,v/a,8/b,9/c,4/Total,21/Min,4/Max,9/Count,3/Std Dev,2.6", [8, 9, 4]),
    "a person among statistics": ("k,v/a,8/b,9/Max,4/Total,21/Average,7", [8, 9, 4]),
    "above a note": ("k,v/a,1/b,2/,3/Source: us,", [1, 2]),
}


@pytest.mark.parametrize("form", TOTALS)
def test_totals_of_every_shape(read, form):
    text, expected = TOTALS[form]
    values, warnings = last_column(read, text)
    assert values == expected
    assert "left out as a total" in warnings
    assert "counted as data" not in warnings


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("k,v/a,10/b,20/c,30", 4),
        ("k,v/a,10/b,20/c,30/d,60", 5),
        ("k,n,v/a,1,10/b,2,20/c,3,30", 4),
        ("k,n,v/a,10,7/b,20,9/c,30,4", 4),
        ("k,v/a,10/b,20/c,35/Kokku,66", 5),
        ("k,n,v/a,1,10/b,4,25/c,7,40/Keskmine,4,25", 5),
        ("k,n,v/a,1,10/b,5,20/c,3,35/Week: 52,2,3", 5),
        ("firm,v/Shell,100/BP,80/Total,120", 4),
        ("k,v/a,10/b,20/Subtotal,30/VAT,6/Total,36", 5),
        ("k,n,v/a,5,8/b,7,9/c,1,3/Page,1,", 5),
        ("k,v/a,80/b,90/c,70/d,65/Count,4", 6),
        ("k;v/a;2/b;3/c;1/d;5/Schnitt;2,8", 6),
        ("k;v/a;1,2/b;3,4/c;0,6/d;0,3/Bund;5,7", 6),
        ("k,v/a,$10/b,$50/c,$9/Items,3", 5),
    ],
)
def test_a_doubtful_row_stays_and_is_named(read, text, line):
    values, warnings = last_column(read, text)
    assert re.search(rf"Line {line} \('[^']*'\) was counted as data.*`skip_lines`", warnings)
    assert last_column(read, text, skip_lines=[line])[0] == values[:-1]
    assert last_column(read, text, keep_lines=[line])[0] == values
    assert "counted as data" not in last_column(read, text, keep_lines=[line])[1]


@pytest.mark.parametrize(
    "text", ["k,v/a,10/b,20/c,30/d,40", "k,v/a,5/b,5/c,5", "k,v/a,0/b,0/c,0", "k,v/a,1/b,2/Max,900", "v/1/1/2/3/5/8"]
)
def test_plain_data_gives_no_warning(read, text):
    values, warnings = last_column(read, text)
    assert (len(values), warnings) == (text.count("/"), "")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("k,v/Bund,7412/a,1200/b,3400/c,600/d,2190", 2),
        ("k,v/Bund insgesamt,9412/a,1200/b,3400/c,600/d,2190", 2),
        ("k,Jan,Feb/,2025,2025/a,1,2/b,5,7/c,9,4", 2),
        ("k,v/a,100/b,250/c,155/Total North,900/d,10/e,20/f,44", 5),
    ],
)
def test_a_doubtful_row_above_the_end_is_named_too(read, text, line):
    values, warnings = last_column(read, text)
    assert len(values) == text.count("/")
    assert re.match(rf"Line {line} \('[^']*'\) was counted as data", warnings)


@pytest.mark.parametrize(
    "text",
    [
        "k,v/a,100/b,100/c,200/d,200/e,300",
        "k,v/a,0/b,0/c,1/d,1/e,2/f,0/g,2/h,3",
        "k,n,v/a,-14,17/b,-8,-19/c,6,-4/d,16,9/e,-11,-6/f,-11,-3/g,5,8",
    ],
)
def test_rows_that_add_up_by_chance_stay(read, text):
    assert len(last_column(read, text)[0]) == text.count("/")


def test_an_invoice_loses_its_net_and_gross_amounts(read):
    values, warnings = last_column(read, "k;v/a;1.200,00/b;450,00/c;130,00/Netto;1.780,00/MwSt;338,20/Brutto;2.118,20")
    assert values == [1200, 450, 130, 338.2]
    assert "Line 6 ('MwSt') was counted as data" in warnings


@pytest.mark.parametrize("second", ["Item,2025/x,33/y,41", "Staff/Name,Age/x,33/y,41", "Name,Age/x,33/y,41/Total,74"])
def test_a_second_table_is_not_mixed_with_the_first(read, second):
    text = f"Item,2024/a,10/b,50/c,95/d,7/e,8//{second}"
    columns, warnings = read(lines(text))
    assert columns["2024"] == [10, 50, 95, 7, 8]
    line = int(re.search(r"Line (\d+) seems to be the header of a second table", warnings)[1])
    assert list(read(lines(text), header_line=line)[0].values())[1] == [33, 41]


def test_a_word_after_an_empty_line_can_be_data(read):
    assert last_column(read, "Item,Units/a,10/b,50//c,few/d,7")[0] == [10, 50, None, 7]
    assert last_column(read, "Item,Units/a,10/b,50//c,Few/d,7", keep_lines=[5])[0] == [10, 50, None, 7]


def test_a_row_that_numbers_the_columns(read):
    values, warnings = last_column(read, "k;n;v/1;2;3/a;100;2000/b;250;3100/1;2;3/c;420;900")
    assert (values, "numbers the columns" in warnings) == ([2000, 3100, 900], True)
    assert last_column(read, "k;n;v/1;2;3/2;7;20/5;4;9")[0] == [3, 20, 9]


def test_random_data_loses_no_row(read):
    for seed in range(150):
        dice = random.Random(seed)
        most, count = dice.choice([9, 99, 9999]), dice.choice([3, 5, 40])
        rows = "".join(f"r{n},{dice.randint(0, most)},{dice.randint(0, most)}\n" for n in range(count))
        assert len(read("k,a,b\n" + rows)[0]["k"]) == count, rows


@pytest.mark.parametrize("size", [255, 256, 700])
def test_totals_in_a_long_table(read, size):
    group = "".join(f"r,{n % 17 + 20}.5\n" for n in range(size))
    total = sum(n % 17 + 20.5 for n in range(size))
    columns, _ = read(f"k,v\n{group},{total}\n{group},{total}\n,{2 * total}\n")
    assert columns["k"] == ["r"] * size * 2


def test_lines_can_be_kept_and_must_exist(read):
    assert read(SALES + "Gesamt;100;1.002,00\n", keep_lines=[6])[0]["Menge"] == [10, 20, 30, 40, 100]
    with pytest.raises(Exception, match="line 9"):
        read(SALES, skip_lines=[9])
    with pytest.raises(Exception, match="both"):
        read(SALES, skip_lines=[2], keep_lines=[2])


@pytest.mark.parametrize(
    "title",
    [
        "Umsatzbericht;;Stand: 31.12.2025",
        "Umsatzbericht;Vertrieb;31.12.2025",
        "Umsatzbericht;Vertrieb;Berlin",
        "Umsatzbericht;;2025",
        "Bericht;Nr.;4711",
        "Firma;Muster AG;Seite 1\nKonto:;12345;\n;;",
    ],
)
def test_titles_with_several_cells(read, title):
    columns, warnings = read(f"{title}\n{SALES}")
    assert columns == SOLD
    assert "was taken as the header" in warnings


@pytest.mark.parametrize(
    "note",
    [
        "Quelle: Vertrieb;;Stand: 31.12.2025",
        "* vorläufig;ohne Steuer;netto",
        ";;\nErstellt von;Vertrieb;Berlin",
        ";;\nSeite;1;",
        "Zeilen:;4;",
        "Erstellt von;Vertrieb;31.12.2025",
        "Gesamt;100;1.002,00\nQuelle: Vertrieb;;\nVertraulich;;",
    ],
)
def test_notes_with_several_cells(read, note):
    columns, warnings = read(f"{SALES}{note}\n")
    assert columns == SOLD
    assert "left out as a note" in warnings


def test_words_in_the_first_or_last_row_do_not_make_it_a_title_or_a_note(read):
    columns, _ = read(lines("Area,Units,Sales,Note/North,none,unknown,/South,5,20,/East,3,35,/West,,,closed: no staff"))
    assert columns["Area"] == ["North", "South", "East", "West"]


def test_a_title_above_two_columns(read):
    assert read(lines("Sales,Q4/item,n/a,1/b,5"))[0] == {"item": ["a", "b"], "n": [1, 5]}


def test_a_title_above_text_alone(read):
    assert list(read(lines("Liste;;Stand: Mai/Name;Ort;Rolle/a;b;c/d;e;f"))[0]) == ["Name", "Ort", "Rolle"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Monat;Stück/01.2025;1.200/02.2025;900/03.2025;1.500", [1200, 900, 1500]),
        ("Monat;Stück;Umsatz/01.2025;1.200;24.000/02.2025;900;18.000/03.2025;1.500;30.000", [24000, 18000, 30000]),
        ("Monat;v/10.2025;1.234/11.2025;2.345", [1234, 2345]),
        ("Monat;v/2025.01;1.234/2025.02;2.345", [1234, 2345]),
        ("Tag;v/31.01.2025;1.234/28.02.2025;2.345", [1234, 2345]),
        ("Pos;v/1.1;1.200/1.2;900", [1200, 900]),
        ("k;v/a;1.234 €/b;2.345 €", [1234, 2345]),
        ('k,v/a,"1,200"/b,900', [1200, 900]),
        ("k,v/a,1.234/b,2.345", [1.234, 2.345]),
        ("Monat\tv/10.25\t1.234/11.25\t2.345", [1.234, 2.345]),
        ("Rang\tv/1.\t1.234/2.\t2.345", [1.234, 2.345]),
        ("Zeit;v/14.15;1.200/8.30;900", [1200, 900]),
        ("Woche;v/2025.1;1.200/2025.2;900", [1200, 900]),
    ],
)
def test_an_assumed_decimal_mark_is_named(read, text, expected):
    values, warnings = last_column(read, text)
    assert values == expected
    assert "set `decimal`" in warnings


@pytest.mark.parametrize(
    "text", ["k,v/a,1.200/b,900", "Pos;v/1.1;1.234/1.2;2.345", "lat;v/152.52;1.200/148.1;900", "k;v/a;1,799 €"]
)
def test_evidence_that_is_thin_or_at_odds_asks_for_the_mark(read, text):
    with pytest.raises(Exception, match="does not settle it"):
        read(lines(text))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *((cell, 1200.5) for cell in ("R$ 1.200,50", "kr. 1.200,50", "1.200,50 kr.", "CHF 1'200.50", "1 200,50 zł")),
        *((cell, 1200.5) for cell in ("US$1,200.50", "1200.50 SEK", "Rs.1,200.50", "R 1 200,50", "$1,200.50 CAD")),
        *((cell, -1200.5) for cell in ("($1,200.50)", "$ (1,200.50)", "(1.200,50) €", "-R$ 1.200,50", "EUR -1200,5")),
        *((cell, 1200) for cell in ("1.200,- €", "Fr. 1'200.–", "1200円", "₪1200")),
        ("12,5 %", 12.5),
        ("%12,5", 12.5),
        ("(12.5%)", -12.5),
    ],
)
def test_money_and_percentages(read, cell, value):
    assert read(one_column(cell, delimiter=";")) == ({"name": ["x"], "value": [value]}, "")


@pytest.mark.parametrize("cell", ["R2", "Q1", "PEN-12", "SKU 123", "Room 12", "(12", "1-2"])
def test_names_with_digits_stay_text(read, cell):
    assert read(one_column(cell)) == ({"name": ["x"], "value": [cell]}, "")


@pytest.mark.parametrize(("cell", "value"), [("-   €", 0), ("€ -", 0), ("–", None)])
def test_dashes(read, cell, value):
    content = one_column("5,50 €", cell, "7,00 €")
    columns, warnings = read(content)
    assert columns["value"] == [5.5, value, 7]
    assert "`dash`" in warnings
    assert read(content, dash="zero")[0]["value"] == [5.5, 0, 7]
    assert read(content, dash="missing")[0]["value"] == [5.5, None, 7]


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (("R$ 5,00", "US$ 7,00"), "mixes units"),
        (("12%", "0.15"), "mixes units"),
        (("1,5 Mio.", "2,5 Mio."), "no known currency or unit"),
        (("01.2025", "02.2025"), "dates"),
        (("5", "few"), "only 1 of its cells"),
        (("EUR", "USD"), "2 currencies"),
    ],
)
def test_text_that_could_pass_for_figures_is_explained(read, cells, warning):
    columns, warnings = read(one_column(*cells))
    assert columns["value"] == list(cells)
    assert warning in warnings
