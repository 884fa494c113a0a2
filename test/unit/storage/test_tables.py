"""CSV as people really save it."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pushlab import textfile
from pushlab.csvfile.reader import MAX_FILE_BYTES, CsvFile
from pushlab.errors import PushlabError
from pushlab.storage.output import OutputKind, replacing
from pushlab.storage.tables import read_table, write_table

NEEDED = ("t", "tip_x", "yaw")
CLEAN = "t,tip_x,yaw\n1000.5,-0.25,0\n1001.5,1.125,0\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
UNTIDY = {
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "  t       tip_x  yaw\n  1000.5  -0.25  0\n  1001.5  1.125  0\n",
    "quoted decimal commas": 't,tip_x,yaw\n"1000,5","-0,25",0\n"1001,5","1,125",0\n',
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Pushes, by t; 45° über\n\nsep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "order, case and notes": "Yaw , Note,Tip X,Time\n0,a,-0.25,1000.5\n0,,1.125,1001.5\n",
    "numpy's header and a comment": "# " + CLEAN + "# done\n",
    "a comment among spaces": CLEAN.replace(",", " ") + '# a "long remark, of many words\n',
    "separators after one row": CLEAN[:-1] + ",,,\n",
    "notes with quotes and line breaks": (
        't,note,tip_x,yaw\n1000.5,"a, ""b""\n\n# c",-0.25,0\n1001.5,5" rod,1.125,0\n'
    ),
    "units": "t (ms),tip_x [mm],yaw (deg)\n1000500,-250,0\n1001500,1125,0\n",
    "a row of units": "t,tip_x,yaw\ns,cm,rad\n1000.5,-25,0\n1001.5,112.5,0\n",
    "three decimals after odd signs": "t,tip_x,yaw\n1000.5,−0.250,0\n1001.5,'1.125,0\n",
    "thousands and minus signs": 't,tip_x,yaw\n"1,000.5",−0.25,0\n"1,001.5",1.1250,0\n',
}


def read(tmp_path, content, encoding="utf-8"):
    (tmp_path / "a.csv").write_bytes(content.encode(encoding))
    table = read_table(tmp_path / "a.csv", NEEDED)
    return np.array([table[name] for name in NEEDED])


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_file_gives_the_clean_result(tmp_path, form):
    expected = [[1000.5, 1001.5], [-0.25, 1.125], [0, 0]]
    np.testing.assert_allclose(read(tmp_path, UNTIDY[form]), expected, rtol=1e-15)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(tmp_path, encoding):
    content = "t,tip_x,yaw (°)\n1,2,180\n"
    np.testing.assert_allclose(read(tmp_path, content, encoding), [[1], [2], [np.pi]])


@pytest.mark.parametrize(
    "content, words",
    [
        ("", "is empty"),
        ("t,tip_x,yaw\n", "no rows"),
        ("t,yaw\n1,2\n", "no column tip_x"),
        ("t,tip_x,yaw,T\n1,2,3,4\n", "two columns called t"),
        ("t,tip_x (in),yaw\n1,2,3\n", "tip_x has an unknown unit"),
        (CLEAN + "3,nan,0\n", "line 4: tip_x is 'nan'"),
        (CLEAN + "\n3,,0\n", "line 5: tip_x is ''"),
        (CLEAN + "#DIV/0!,1,0\n", "line 4: t is '#DIV/0!'"),
        (CLEAN + "3,1", "line 4 has 2 cells"),
        (CLEAN + "3,1,0,,7\n", "line 4 has 5 cells"),
        ('t,tip_x,yaw,note\n"0,5",2,3\n', "line 2 has 3 cells"),
        ('t,tip_x,yaw,note\n1,2,3,"a\nb"\n# c\n1,x,3,\n', "line 5: tip_x is 'x'"),
        ('t,tip_x,yaw,note\n1,2,3,"a\n4,5,6,b\n', 'line 2 opens a " that never ends'),
        (CLEAN + "3,1\x005,0\n", "line 4: tip_x is '1.5'"),
        (CLEAN + "nan,nan,nan\n", "line 4: t is 'nan'"),
        (CLEAN.replace(".", ","), "line 2 has 5 cells.*decimal commas"),
        ("t;tip_x;yaw\n1.234;0,5;0\n", "line 2: '1.234' is ambiguous"),
        ("t," * 3000 + "\n", "limit of 2000 columns"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, content, words):
    with pytest.raises(PushlabError, match=words):
        read(tmp_path, content)


def test_empty_cells_can_be_allowed_but_lost_ones_cannot(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN + "3,,n/a\n")
    table = CsvFile(tmp_path / "a.csv").table(NEEDED, allow_missing=True)
    np.testing.assert_array_equal([table[name][-1] for name in NEEDED], [3, np.nan, np.nan])
    (tmp_path / "a.csv").write_text(CLEAN + "3,1\n")
    with pytest.raises(PushlabError, match="line 4 has 2 cells"):
        CsvFile(tmp_path / "a.csv").table(NEEDED, allow_missing=True)


def test_a_long_file_may_change_its_spelling_late(tmp_path):
    start = "t,tip_x,yaw\n" + "1,0.1,true\n" * 25_000
    np.testing.assert_array_equal(
        read(tmp_path, start + "1.5,−2,no\n")[:, -2:].T, [[1, 0.1, 1], [1.5, -2, 0]]
    )
    with pytest.raises(PushlabError, match="line 25002: tip_x is 'lost'"):
        read(tmp_path, start + "1,lost,0\n")


@pytest.mark.parametrize("form", UNTIDY)
def test_blocks_join_to_the_table(tmp_path, monkeypatch, form):
    whole = read(tmp_path, UNTIDY[form])
    monkeypatch.setattr("pushlab.csvfile.reader._BLOCK_ROWS", 1)
    blocks = CsvFile(tmp_path / "a.csv").blocks(NEEDED)
    assert [[block[name].item() for name in NEEDED] for block in blocks] == whole.T.tolist()


@pytest.mark.parametrize(
    "rows, words",
    [
        ("1;2;3\n\n4;x;6\n", "line 4: tip_x is 'x'"),
        ("1;2;3\n4;5\n", "line 3 has 2 cells"),
        ("1,234;2;3\n4;5;6\n0.5;5;6\n", "line 2: '1,234' is ambiguous"),
        ("0,5;2;3\n0.5;5;6\n1.234;5;6\n", "line 4: '1.234' is ambiguous"),
        ("", "no rows"),
    ],
)
def test_blocks_find_the_faults_of_the_whole_file(tmp_path, monkeypatch, rows, words):
    monkeypatch.setattr("pushlab.csvfile.reader._BLOCK_ROWS", 1)
    (tmp_path / "a.csv").write_text("t;tip_x;yaw\n" + rows)
    with pytest.raises(PushlabError, match=words):
        list(CsvFile(tmp_path / "a.csv").blocks(NEEDED))


@pytest.mark.parametrize("note", ["plain", "über"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_long_file_keeps_its_accents(tmp_path, monkeypatch, encoding, note):
    content = "t,note\r\n" + f"1000.25,{note}\r\n" * 400 + "2,café\r\n"
    (tmp_path / "a.csv").write_bytes(content.encode(encoding))
    for block in range(2000, 2030, 2):  # some end within a character, or within a line's end
        monkeypatch.setattr(textfile, "_BLOCK", block)
        assert read_table(tmp_path / "a.csv")["note"].tolist() == [note] * 400 + ["café"]


def test_stamps_keep_their_microseconds(tmp_path):
    stamps = [f"{1_700_000_000 + frame / 30:.6f}" for frame in range(300)]
    content = "t,tip_x,yaw\n" + "".join(f"{stamp},0,0\n" for stamp in stamps)
    assert read(tmp_path, content)[0].tolist() == [float(stamp) for stamp in stamps]


def test_columns_are_plain_writable_arrays_and_labels_stay_text(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,label,note\n1,0.5,007,NA\n2,,,b\n")
    table = read_table(tmp_path / "a.csv")
    assert [column.dtype for column in table.values()] == [float, float, object, object]
    assert all(column.flags.writeable for column in table.values())
    assert (table["label"].tolist(), table["note"].tolist()) == (["007", ""], ["NA", "b"])


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(PushlabError, match="limit of 1024 MB"):
        read_table(tmp_path / "a.csv")


@given(st.text('t,;\t"#\n\r 1.-e\0', max_size=60))
def test_any_rows_give_numbers_or_one_line(rows):
    with tempfile.TemporaryDirectory() as folder:
        try:
            assert np.isfinite(read(Path(folder), CLEAN + rows)).all()
        except PushlabError as error:
            assert "a.csv" in str(error) and "\n" not in str(error)


@given(arrays(float, (2, 5), elements=st.floats(-1e9, 1e9)))
def test_what_is_written_comes_back(values):
    with tempfile.TemporaryDirectory() as folder:
        write_table(f"{folder}/a.csv", {"t": values[0], "x": values[1], "push": np.arange(5)})
        table = read_table(f"{folder}/a.csv")
    np.testing.assert_allclose(table["t"], values[0], rtol=0, atol=6e-7)
    np.testing.assert_allclose(table["x"], values[1], rtol=1e-11, atol=1e-300)


def test_text_stays_text(tmp_path):
    words = ["=1+1", " @SUM(A1)", "-2+3", 'a,"b"\nc', "plain"]
    write_table(tmp_path / "a.csv", {"=name": np.array(words), "x": np.full(5, -1.0)})
    with (tmp_path / "a.csv").open(newline="") as file:
        names, numbers = zip(*csv.reader(file))
    assert names == ("'=name", "'=1+1", "' @SUM(A1)", "'-2+3", 'a,"b"\nc', "plain")
    assert set(numbers[1:]) == {"-1"}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(
        tmp_path / "a.csv", OutputKind("table", b"old")
    ) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("content, words", [("#ROSBAG V2.0\n", "is a bag"), ("x", "also an input")])
def test_bags_and_inputs_are_not_overwritten(tmp_path, content, words):
    (tmp_path / "a").write_text(content)
    (tmp_path / "link").symlink_to("a")
    with pytest.raises(PushlabError, match=words):
        write_table(tmp_path / "link", {"x": np.zeros(1)}, inputs=[tmp_path / "a"])
    assert (tmp_path / "a").read_text() == content
