"""A CSV file as people save it reads like a clean one, or fails with the line and the remedy."""

import pytest

from support.matrix import on

COLUMNS = ("id INTEGER PRIMARY KEY, name VARCHAR(20), price NUMERIC(10,2), day DATE, "
           "active BOOLEAN")
ROWS = [(1, "Zoë", "1234.5", "2026-12-25", True), (2, "007", "-0.25", "2026-01-13", False),
        (3, None, None, None, None)]
HEADER = "id,name,price,day,active\n"
CLEAN = HEADER + "1,Zoë,1234.5,2026-12-25,true\n2,007,-0.25,2026-01-13,false\n3,,,,\n"


def edited(*replacements):
    text = CLEAN
    for old, new in zip(replacements[::2], replacements[1::2]):
        assert old in text
        text = text.replace(old, new)
    return text


# {name: (the file, its parameters)}
SAME_AS_CLEAN = {
    "byte order mark": ("\ufeff" + edited("id", '"id"'), ""),
    "CR LF": (edited("\n", "\r\n"), ""),
    "CR": (edited("\n", "\r"), ""),
    "no last line end": (CLEAN.rstrip(), ""),
    "semicolons": (edited(",", ";"), ""),
    "tabs": (edited(",", "\t"), ""),
    "title": ('Price list, "final\nid of the export: 7,,,,\n\n' + CLEAN, ""),
    "sep line": ("sep=;\n" + edited(",", ";"), ""),
    "empty rows": (edited("\n2", "\n\n,,,,\n  \n2") + "\n\n", ""),
    "header case": (edited(HEADER, "ID,Name , PRICE,Day,active\n"), ""),
    "order": ("active,id,day,price,name\nt,1,2026-12-25,1234.5,Zoë\n"
              "f,2,2026-01-13,-.25,007\n,3,,,\n", ""),
    "TRUE": (edited("true", "TRUE", "false", "No"), ""),
    "trailing separator": (edited("\n", ",\n"), ""),
    "row numbers": ("".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines(True))),
                    ""),
    "typed by hand": (edited(",", ", ", "007", '"007"'), ""),
    "quoted numbers": (edited("3,,,,", '"3",,"","",""', "1234.5", '"1234.50"'), ""),
    "decimal commas": (edited(",", ";", "1234.5", "1.234,50", "-0.25", "-0,25"), ""),
    "thousands": (edited("1234.5", '"1,234.5"', "\n2", "\n+02"), ""),
    "day first": (edited("2026-12-25", "25.12.2026", "2026-01-13", "13/1/2026"), ""),
    "month names": (edited("2026-12-25", '"Dec 25, 2026"', "2026-01-13", "13-JAN-2026"), ""),
    "midnight": (edited("2026-12-25", "2026/12/25 12:00:00 AM"), ""),
    "date-format": (edited("2026-12-25", "12/25/26", "2026-01-13", "1/13/26"),
                    "date-format=%m/%d/%y"),
    "null": (edited("3,,,,", "3,\\N,\\N,\\N,\\N"), "null=\\N"),
    "separator": (edited(",", "~"), "separator=~"),
    "windows-1252": (CLEAN.encode("cp1252"), "encoding=windows-1252"),
    "utf-16": (edited(",", "\t").encode("utf-16"), "encoding=utf-16&separator=tab"),
    "header": ("9,x,1,2026-01-01,t\n" + CLEAN, "header=2"),
}

# {name: (the file, what the error must mention)}
REFUSED = {
    "short row": (edited(",false", ""), "line 3 has 4 fields"),
    "long row": (edited("007", "0,07"), "line 3 has 6 fields"),
    "line after breaks": (edited("Zoë", '"a\nb\nc"', "-0.25", "x", "\n3", "\r\n3"), "line 5",
                          '"price"'),
    "open quote": (edited("007", '"007'), "line 3", "not closed"),
    "stray quote": (edited("007", '5" disk'), "line 3, column 2", "quote=none"),
    "duplicate key": (edited("\n3", "\n01"), "line 4", "line 2", "duplicate"),
    "no key": (edited("\n2", "\n"), "line 3", '"id"', "NULL"),
    "fraction in integer": (edited("\n2", "\n2.5"), "line 3", '"id"', "integer"),
    "no such day": (edited("01-13", "02-30"), "line 3", '"day"'),
    "not boolean": (edited("false", "maybe"), "line 3", '"active"'),
    "too long": (edited("007", "x" * 21), "line 3", '"name"', "too short"),
    "too precise": (edited("-0.25", "-0.251"), "line 3", '"price"', "digits"),
    "exponent": (edited("1234.5", "1.2E+3"), "line 2", "lost digits"),
    "null word": (edited("-0.25", "NULL"), "line 3", "null=NULL"),
    "ambiguous date": (edited("2026-01-13", "03/04/2026"), "line 3", '"day"', "date-format="),
    "short year": (edited("2026-01-13", "13/01/26"), "line 3", "date-format="),
    "both orders": (edited("2026-12-25", "25/12/2026", "2026-01-13", "1/13/2026"), "line 2",
                    "line 3", "date-format="),
    "ambiguous comma": (edited("1234.5", '"1,234"'), "line 2", '"price"', "decimal="),
    "ambiguous point": (edited(",", ";", "1234.5", "1.230", "-0.25", "5"), "line 2", "decimal="),
    "thousands in integer": (edited("\n2", "\n2.000"), "line 3", "decimal="),
    "both marks": (edited("-0.25", '"-0,25"'), "line 2", "line 3", "decimal="),
    "latin-1": (CLEAN.encode("cp1252"), "line 2", '"name"', "encoding="),
    "utf-16": (CLEAN.encode("utf-16"), "line 1", "encoding="),
    "converted line break": (edited("007", '"0\n7"', "\n", "\r\n"), "line 3", "carriage-returns="),
    "no header": (CLEAN[len(HEADER):], "header"),
    "sorted": ("".join(sorted(CLEAN.splitlines(True))), "line 1", "header=4"),
    "repeated header": (CLEAN + HEADER, "line 5 repeats"),
    "column twice": (edited("active", "Name"), "twice"),
    "unnamed column": (edited("active", ""), "line 2, column 5"),
    "shifted header": ("," + HEADER + "x,1,a,1,,\n", "line 2, column 1"),
    "unnamed first column": (",id,name,day,active\n5,1,a,,\n", "line 2, column 1"),
    "empty": ("", "empty"),
    "many fields": (CLEAN + "," * 5000, "line 5", "1900"),
}


def save(pair, contents, parameters=""):
    path = pair.script.with_name("t.csv")
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return f"csv:{path}?{parameters}" if parameters else path


@on("postgresql")
def test_files_as_people_save_them_read_like_the_clean_one(pair):
    pair.target.create("t", COLUMNS, ROWS)
    results = {name: pair.diff(source=save(pair, *case)) for name, case in SAME_AS_CLEAN.items()}
    assert {name: str(result) for name, result in results.items() if result.status} == {}


@on("postgresql")
def test_misread_files_fail_before_any_write(pair):
    pair.target.create("t", COLUMNS, [(1, "old", None, None, None), (9, None, None, None, None)])
    with pair.unchanged():
        results = {name: pair.run("apply", source=save(pair, case[0]))
                   for name, case in REFUSED.items()}
    assert {name: str(result) for name, result in results.items()
            if result.status != 2 or any(word not in result.stderr for word in REFUSED[name][1:])
            } == {}


@pytest.mark.parametrize(("text", "parameters", "values"), [
    ('1,NULL\n2,"NULL"\n3,\n', "null=NULL", [None, "NULL", ""]),
    ('1, a \n2,""\n3,\n', "", [" a ", "", None]),
    ('1,5" disk\n2,"x"\n3,\\N\n', "quote=none", ['5" disk', '"x"', "\\N"]),
    ('1,"a\r\nb"\r\n', "carriage-returns=drop", ["a\nb"]),
    ('1,"a\r\nb"\r\n', "carriage-returns=keep", ["a\r\nb"]),
    ('1,"a\r\nb"\r\n2,"c\nd"\r\n', "", ["a\r\nb", "c\nd"]),
])
def test_text_is_kept_exactly(pair, text, parameters, values):
    pair.target.create("t", "id INTEGER PRIMARY KEY, v TEXT")
    pair.apply(source=save(pair, "id,v\n" + text, parameters)).expect(0)
    pair.assert_target(list(enumerate(values, 1)))


@pytest.mark.parametrize(("parameter", "value"), [("decimal=point", 1234), ("decimal=,", 1.234)])
def test_parameter_settles_a_number(pair, parameter, value):
    pair.target.create("t", "id INTEGER PRIMARY KEY, v NUMERIC", [(1, value)])
    pair.diff(source=save(pair, "id;v\n1;1,234\n", parameter)).expect(0)


@pytest.mark.parametrize(("form", "day"), [("DD/MM/YYYY", "2026-04-03"), ("mdy", "2026-03-04")])
def test_parameter_settles_a_date(pair, form, day):
    pair.target.create("t", "id INTEGER PRIMARY KEY, v TIMESTAMP", [(1, day + " 21:05:00")])
    pair.diff(source=save(pair, "id,v\n1,03/04/2026 9:05 pm\n", "date-format=" + form)).expect(0)


def test_empty_row_of_a_keyless_table_is_ambiguous(pair):
    pair.target.create("t", "v TEXT", [("a",), (None,), ("b",)])
    pair.diff(source=save(pair, "v\na\n\nb\n")).expect_error("line 3", "empty-rows=")
    pair.diff(source=save(pair, "v\na\n\nb\n", "empty-rows=keep")).expect(0)
    assert len(pair.diff(source=save(pair, "v\na\n\nb\n", "empty-rows=drop")).expect(1).rows) == 1


def test_row_beyond_the_limit_is_refused(pair):
    pair.target.create("t", "id INTEGER PRIMARY KEY, v TEXT")
    pair.diff(source=save(pair, 'id,v\n1,"' + "x" * (66 << 20))).expect_error("line 2", "64 MB")


def test_characters_and_quotes_may_straddle_blocks(pair):
    rows = [(n, 'é"€,\n' * 40) for n in range(9000)]
    pair.target.create("t", "id INTEGER PRIMARY KEY, v TEXT", rows)
    text = "id,v\r\n" + "".join('{},"{}"\r\n'.format(n, v.replace('"', '""')) for n, v in rows)
    pair.diff(source=save(pair, text)).expect(0)
    pair.diff(source=save(pair, text.encode("gb18030"), "encoding=gb18030")).expect(0)


@pytest.mark.parametrize("parameter", ["colour=red", "separator=ab", "encoding=nonesuch",
                                       "date-format=YYYY", "header=0", "empty-rows=yes"])
def test_wrong_parameter_is_named(pair, parameter):
    pair.diff(source=save(pair, CLEAN, parameter)).expect_error(parameter.split("=")[0])


@on("postgresql")
def test_server_parses_its_own_types(pair):
    pair.target.create("t", "id INTEGER PRIMARY KEY, span INTERVAL, host INET, list INTEGER[]",
                       [(n, "01:00:00", "10.0.0.1", "{1,2}") for n in range(-1, 5100)])
    text = "id,span,host,list\n" + "".join(f'{n},1 hour,10.0.0.1/32,"{{1, 2}}"\n'
                                           for n in range(-1, 5100))
    pair.diff(source=save(pair, text)).expect(0)
    assert len(pair.diff(source=save(pair, text.replace("\n7,1", "\n7,2"))).expect(1).rows) == 1
    with pair.unchanged():
        pair.run("apply", source=save(pair, text.replace("\n5050,1 hour", "\n9999,soon"))
                 ).expect_error("line 5053", '"span"', "soon")


@on("postgresql", "mariadb")
def test_single_bit_is_a_boolean(pair):
    pair.target.create("t", "id INTEGER PRIMARY KEY, v BIT(1)")
    pair.apply(source=save(pair, "id,v\n1,TRUE\n2,0\n")).expect(0)
    assert [(int(n),) for n, in pair.target.query("SELECT id FROM t WHERE v = B'1'")] == [(1,)]
    pair.diff(source=save(pair, "id,v\n1,1\n2,false\n")).expect(0)


@on("postgresql")
def test_names_that_are_almost_csv_are_explained(pair):
    pair.diff(source="t.csv.gz").expect_error("compressed", "/dev/stdin")
    pair.diff(source="t.csv?null=x").expect_error("csv:PATH")
