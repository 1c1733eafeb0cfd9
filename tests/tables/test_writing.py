import errno

import polars as pl
import pytest

from lineate.errors import InputError
from lineate.tables import atomic_output, check_output, write_table

FRAMES = [pl.DataFrame({"a": ["=x"], "b": [-1.5]}), pl.DataFrame({"a": ["é,"], "b": [0.1]})]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    unsafe = ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\tx"]
    safe = ["-1", "+1", "-1.5e-3", "-", "a=b", None]
    frame = pl.DataFrame({"=name": unsafe + safe, "n": -2})
    write_table([frame], tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["'=name"].to_list() == ["'" + text for text in unsafe] + safe
    assert set(written["n"]) == {-2}


def test_the_suffix_chooses_the_format(tmp_path, capfdbinary):
    write_table(iter(FRAMES), None)
    assert capfdbinary.readouterr().out.decode() == 'a,b\n\'=x,-1.5\n"é,",0.1\n'
    write_table(iter(FRAMES), tmp_path / "out.TSV")
    assert (tmp_path / "out.TSV").read_bytes().decode() == "a\tb\n'=x\t-1.5\né,\t0.1\n"
    write_table(iter(FRAMES), tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(pl.concat(FRAMES))


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failure_leaves_the_old_file_alone(write, tmp_path, name, failure, raised):
    def frames():
        yield FRAMES[0]
        raise failure

    path = write("old", name)
    with pytest.raises(raised):
        write_table(frames(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_inputs_and_impossible_paths_are_refused(write, tmp_path):
    data = write("data")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for name, message in [
        (data.name, "one of the inputs"),
        ("soft", "one of the inputs"),
        ("hard", "one of the inputs"),
        ("absent/out.csv", "does not exist"),
        (".", "is a folder"),
    ]:
        with pytest.raises(InputError, match=message):
            check_output(tmp_path / name, [data])


def test_a_link_is_written_through_and_a_private_file_stays_private(write, tmp_path):
    target = write("old")
    target.chmod(0o600)
    mode = target.stat().st_mode
    (link := tmp_path / "link").symlink_to(target)
    with atomic_output(link) as stream:
        stream.write(b"new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode) == (True, "new", mode)
