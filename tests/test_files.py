import pytest

from knockon import KnockonError
from knockon.files import replacing, write_text


def test_a_failure_leaves_the_earlier_file_and_no_draft(tmp_path):
    path = tmp_path / "out.txt"
    write_text(path, "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_links_and_permissions_survive(tmp_path):
    path, link = tmp_path / "out.txt", tmp_path / "link.txt"
    path.touch(mode=0o600)
    link.symlink_to(path)
    write_text(link, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(("name", "message"), [(".", "it is a folder"), ("a/b", "no folder")])
def test_a_bad_path_is_explained(tmp_path, name, message):
    with pytest.raises(KnockonError, match=message):
        write_text(tmp_path / name, "")
