import shutil
import tracemalloc

import py7zr
import pytest

from bot.domain import timestamp
from bot.errors import UserError
from bot.stackexchange.dump import Dump
from bot.stackexchange.dump.xml_rows import LARGEST_ROW_BYTES
from tests.helpers.sites import SHARED, answer, closure, pack, question, read_all, write_dump

POSTS = [
    question(1, 9, 'Café "au" <lait> & co', body="<p>a\nb</p>", tags=("c++", "apt"), score=-2),
    answer(2, 1, 8),
    question(3, 7, closed_at=timestamp("2025-06-25")),
]
LINKS = [closure(3, 1, 6)]


@pytest.fixture
def folder(tmp_path):
    return write_dump(tmp_path / "dump", POSTS, LINKS)


def read(path):
    return read_all(Dump.open(path))


def test_a_folder_and_its_archive_read_the_same_and_nothing_is_unpacked(folder, tmp_path):
    archive = pack(tmp_path / "site.7z", *folder.iterdir(), folder="site/")
    files = set(tmp_path.rglob("*"))
    assert read(folder) == read(archive) == read(folder / "Posts.xml") == (POSTS, LINKS)
    assert set(tmp_path.rglob("*")) == files


def test_tables_may_have_any_letter_case_and_links_are_optional(folder):
    (folder / "Posts.xml").rename(folder / "POSTS.XML")
    (folder / "PostLinks.xml").unlink()
    assert read(folder) == (POSTS, [])


def test_one_archive_for_each_table_is_read_from_the_folder_or_from_either(folder, tmp_path):
    for table in ("Posts", "PostLinks"):
        archive = pack(tmp_path / f"stackoverflow.com-{table}.7z", folder / f"{table}.xml")
    assert read(tmp_path) == read(archive) == (POSTS, LINKS)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("utf-8", "utf-16").encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("<posts>", "<!-- a\nlicence -->\n<posts>").encode(),
        lambda text: text.replace("&lt;c++&gt;&lt;apt&gt;", "|c++|apt|").encode(),
        lambda text: text.replace("Café ", "Café&#x0E;").encode(),
        lambda text: text.replace("Café ", "Café&#x0;").encode(),
    ],
    ids=["bom", "utf-16", "crlf", "comment", "piped tags", "illegal reference", "nul"],
)
def test_each_published_form_gives_the_same_posts(folder, rewrite):
    file = folder / "Posts.xml"
    file.write_bytes(rewrite(file.read_text(encoding="utf-8")))
    assert read(folder) == (POSTS, LINKS)


def test_an_emoji_written_as_two_references_is_read(tmp_path):
    file = write_dump(tmp_path, [question(1, title="HAPPY, HALF")]) / "Posts.xml"
    content = file.read_bytes().replace(b"HAPPY", b"&#xD83D;&#xDE42;")
    file.write_bytes(content.replace(b"HALF", b"&#55357;"))
    assert read(tmp_path)[0][0].title == "🙂, \ufffd"


def test_a_row_beyond_the_limit_is_counted_and_never_held_whole(tmp_path):
    sizes = {1: LARGEST_ROW_BYTES - 200, 2: LARGEST_ROW_BYTES, 3: 20 * LARGEST_ROW_BYTES, 4: 10}
    write_dump(tmp_path, [question(id_, body="x" * size) for id_, size in sizes.items()])
    taken = []
    tracemalloc.start()
    skipped = Dump.open(tmp_path).read_posts(lambda post: taken.append(post.id))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (taken, skipped) == ([1, 4], {"rows over 2 MB": 2})
    assert peak < 10 * LARGEST_ROW_BYTES


def test_damaged_rows_are_counted_and_invented_ones_left_out(tmp_path):
    folder = write_dump(
        tmp_path,
        [
            *POSTS,
            question(1000000001),
            question(1000000010),
            question(2**31),
            question(4, score=2**40),
        ],
    )
    file = folder / "Posts.xml"
    file.write_bytes(file.read_bytes().replace(b'ParentId="1"', b'ParentId="x"'))
    posts = []
    assert Dump.open(folder).read_posts(posts.append) == {"damaged rows": 3}
    assert [post.id for post in posts] == [1, 3]


@pytest.mark.parametrize(
    ("rewrite", "complaint"),
    [
        (lambda content: content[:-40], "is cut off"),
        (lambda content: b"", "not a dump's table"),
        (lambda content: b"Id,Title\n1,x\n", "not a dump's table"),
        (lambda content: b"<html><body>404</body></html>", "not a dump's table"),
        (lambda content: content.replace(b"<posts>", b"<!DOCTYPE posts []><posts>"), "DOCTYPE"),
    ],
)
def test_a_broken_table_is_refused(folder, rewrite, complaint):
    file = folder / "Posts.xml"
    file.write_bytes(rewrite(file.read_bytes()))
    with pytest.raises(UserError, match=complaint):
        read(folder)


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[:20],
        lambda b: b[: len(b) // 2],
        lambda b: b[:-3],
        lambda b: b[:80] + b"xx" + b[82:],
    ],
)
def test_a_broken_archive_is_refused(folder, tmp_path, damage):
    archive = pack(tmp_path / "site.7z", *folder.iterdir())
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(UserError, match="cut off or damaged"):
        read(archive)


@pytest.mark.parametrize("given", [".", "so-Posts", "so-PostLinks", "so-Posts/Posts.xml"])
@pytest.mark.parametrize("archive_kept", [None, "Posts", "PostLinks"])
def test_tables_unpacked_to_a_folder_each_are_read_together(folder, given, archive_kept):
    for table in ("Posts", "PostLinks"):
        (folder / f"so-{table}").mkdir()
        file = (folder / f"{table}.xml").rename(folder / f"so-{table}" / f"{table}.xml")
        if table == archive_kept:
            pack(folder / f"so-{table}.7z", file)
    assert read(folder / given) == (POSTS, LINKS)


@pytest.mark.parametrize("packed", ["Posts", "PostLinks"])
def test_a_table_that_is_still_packed_is_read_with_the_unpacked_one(folder, packed):
    pack(folder / f"stackoverflow.com-{packed}.7z", folder / f"{packed}.xml")
    (folder / f"{packed}.xml").unlink()
    (folder / "stackoverflow.com-Votes.7z").write_text("Still downloading")
    (posts,) = folder.glob("*Posts.*")
    assert read(posts) == (POSTS, LINKS)
    (folder / "stackoverflow.com-Votes.7z").unlink()
    assert read(folder) == (POSTS, LINKS)
    assert Dump.open(folder).named_site == "stackoverflow"


def test_a_dump_is_found_in_a_zip_and_below_the_given_folder(folder, tmp_path):
    assert read(tmp_path) == (POSTS, LINKS)
    shutil.make_archive(tmp_path / "zipped" / "travel.stackexchange.com", "zip", tmp_path, "dump")
    assert read(tmp_path / "zipped") == (POSTS, LINKS)
    assert Dump.open(tmp_path / "zipped").named_site == "travel"


@pytest.mark.parametrize("damage", [lambda b: b[:-30], lambda b: b[:60] + bytes(9) + b[69:]])
def test_a_broken_zip_is_refused(folder, tmp_path, damage):
    shutil.make_archive(tmp_path / "site", "zip", folder)
    archive = tmp_path / "site.zip"
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(UserError, match="cut off or damaged"):
        read(archive)


def test_archives_inside_an_archive_are_named(folder, tmp_path):
    inner = [pack(tmp_path / name, *folder.iterdir()) for name in ("main.7z", "meta.7z")]
    with pytest.raises(UserError, match=r"It holds main.7z, meta.7z. Unpack it"):
        read(pack(tmp_path / "outer.7z", *inner))


def test_one_sites_posts_are_not_given_anothers_links(folder, tmp_path):
    pack(tmp_path / "askubuntu.com.7z", folder / "Posts.xml")
    pack(tmp_path / "superuser.com-PostLinks.7z", folder / "PostLinks.xml")
    with pytest.raises(UserError, match="more than one dump"):
        read(tmp_path)


def test_the_table_with_deleted_posts_is_read_where_it_is_the_only_one(folder):
    withheld = '<row Id="5" PostTypeId="1" CreationDate="2025-01-01" DeletionDate="2025-02-01" />'
    text = (folder / "Posts.xml").read_text(encoding="utf-8").replace("</", f"{withheld}</")
    (folder / "PostsWithDeleted.xml").write_bytes(
        text.replace("posts>", "postswithdeleted>").encode()
    )
    assert read(folder) == (POSTS, LINKS)
    (folder / "Posts.xml").unlink()
    *posts, deleted = read(folder)[0]
    assert (posts, deleted.deleted_at) == (POSTS, timestamp("2025-01-01"))


def test_a_folder_of_several_sites_is_refused(folder, tmp_path):
    for name in ("one.7z", "two.7z"):
        pack(tmp_path / name, *folder.iterdir())
    with pytest.raises(UserError, match="more than one dump"):
        read(tmp_path)


@pytest.mark.skipif(not SHARED.exists(), reason="the real dumps are not here")
@pytest.mark.parametrize(
    ("site", "count"), [("apple.meta", 1103), ("dba.meta", 818), ("libraries", 372)]
)
def test_published_dumps_are_read_whole(site, count):
    posts, _ = read(SHARED / "data" / "sites" / f"{site}.7z")
    tagged = [post for post in posts if getattr(post, "tags", ())]
    assert len(tagged) == count


def test_a_bzip2_archive_is_read_and_a_corrupt_one_refused(folder, tmp_path):
    archive = tmp_path / "bzip2.7z"
    with py7zr.SevenZipFile(archive, "w", filters=[{"id": py7zr.FILTER_BZIP2}]) as packed:
        packed.write(folder / "Posts.xml", "Posts.xml")
    assert read_all(Dump.open(archive))[0] == read_all(Dump.open(folder))[0]
    content = archive.read_bytes()
    archive.write_bytes(content[:60] + bytes(20) + content[80:])
    with pytest.raises(UserError, match="cut off or damaged"):
        read_all(Dump.open(archive))
