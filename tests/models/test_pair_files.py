import csv
import gzip
import io
from collections import Counter

import pytest

from models.errors import BadInput
from models.pairs import DIRECT, DUPLICATE, ISOLATED
from models.training.pair_files import read_pairs
from tests.helpers.sites import SHARED

ROWS = [
    ("duplicate", '"Permission denied" on boot, why?', "Café Wi-Fi; no login page"),
    ("non-duplicate", '"Unclosed quote', "What does <p> do in HTML?"),
    ("duplicate", "Is 1 a label?", 'A screen of 15"'),
]
EXPECTED = [((b, a), DUPLICATE if label == "duplicate" else ISOLATED) for label, a, b in ROWS]
BARE = "".join("\t".join(row) + "\n" for row in ROWS)
HEADER = ("label", "question1", "question2")
QUORA = [
    ("id", "qid1", "qid2", "question1", "question2", "is_duplicate"),
    *((7, 1, 2, a.replace(" a ", "\na "), b, int(label == "duplicate")) for label, a, b in ROWS),
]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read_(content, name="pairs.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_pairs(tmp_path / name)

    return read_


def contents(found):
    return [(one.texts, one.label) for one in found.examples]


FORMS = {
    "as published": BARE,
    "blank lines and CRLF": BARE.replace("\n", "\r\n\r\n"),
    "a header": "\t".join(HEADER) + "\n" + BARE,
    "Quora's release": saved(QUORA, delimiter="\t"),
    "Kaggle's copy": saved(QUORA, quoting=csv.QUOTE_ALL),
    "a spreadsheet's tabs": saved(ROWS, delimiter="\t"),
    "a spreadsheet's CSV": "\ufeff" + saved([("Label", "Question 1", " Question 2 "), *ROWS]),
    "semicolons under a title": saved(
        [("My pairs", "", "", ""), (), (*HEADER, ""), *((*r, "") for r in ROWS), ("",) * 4],
        delimiter=";",
    ),
    "the label last": saved([(a, b, str(label == "duplicate").upper()) for label, a, b in ROWS]),
    "floats": saved([(float(label == "duplicate"), a, b) for label, a, b in ROWS]),
    "two files joined": saved([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_pairs(read, form):
    found = read(FORMS[form])
    assert (contents(found), found.classes) == (EXPECTED, 2)


def test_a_gzip_file_is_read_unless_it_is_cut_off(read):
    packed = gzip.compress(BARE.encode())
    assert contents(read(packed, "pairs.tsv.gz")) == EXPECTED
    with pytest.raises(BadInput, match="cut off"):
        read(packed[:-12], "pairs.tsv.gz")


def test_a_body_is_a_line_of_its_own_without_the_notice_that_gives_the_answer(read):
    cell = "No sound [duplicate]<blockquote><p>Possible Duplicate: Mute</p></blockquote><p>Help</p>"
    assert contents(read(f"duplicate\tMute\t{cell}\n")) == [(("No sound\nHelp", "Mute"), DUPLICATE)]


def test_knowledge_units_lose_their_extra_quotes(read):
    header = [f"q{n}_{field}" for n in (1, 2) for field in ("Title", "Body", "AnswersBody")]
    answers = r'''"['Use split', None, \"It's a regex\"]"'''
    row = ['"Split"', '"How?"', answers, '"Join"', '"Why?"', r"\N", '"direct"\n']
    found = read(saved([[*header, "class"], row]))
    assert contents(found) == [(("Join\nWhy?", "Split\nHow?\nUse split It's a regex"), DIRECT)]
    assert found.classes == 4


def test_a_pair_with_an_empty_question_is_left_out_by_its_line(read):
    found = read(BARE + "duplicate\tAlone\t \n")
    assert (contents(found), found.skipped) == (EXPECTED, [4])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BARE + "maybe\ta\tb\n", "line 4: 'maybe' is not a label"),
        ("maybe\ta\tb\n" + BARE, "line 1: 'maybe' is not a label"),
        (BARE + "-1\ta\tb\n", "line 4: '-1' is not a label"),
        (BARE + "duplicate\tonly one\n" + BARE, "line 4: it needs 3 cells, not 2"),
        (BARE + "duplicate\ta\tb\tc\n", "line 4: it needs 3 cells, not 4"),
        (FORMS["Quora's release"] + "8\t1\t2\ta\tb\t2\n", "line 6: '2' is not a label"),
        ('label,q1,q2\n1,a,b\n1,"a,b\n0,c,d\n', "line 3: its quotes don't match"),
        ("a,b\nc,d\n", "line 1: 'a,b' is neither a known label"),
        ("id,qid1,question1,label\n1,0,a,0\n", "line 1: .* nor a header"),
        ("label,q1,q2\n", "has no pairs"),
        ("\n", "is empty"),
        (BARE.encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_what_is_wrong_is_named_with_its_line(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)


@pytest.mark.skipif(not SHARED.exists(), reason="the shared data is absent")
@pytest.mark.parametrize(
    ("name", "counts", "lines"),
    [
        ("askubuntu-titles-test.tsv", [3000, 3000], 1),
        ("askubuntu-bodies-validation.tsv", [500, 500], 2),
        ("quora-30k-test.tsv", [3000, 3000], 1),
        ("knowledge-units-train.csv", [29, 25, 19, 27], 3),
    ],
)
def test_the_published_files_are_read_whole(name, counts, lines):
    examples = read_pairs(SHARED / "data" / "pairs" / name).examples
    assert [n for _, n in sorted(Counter(one.label for one in examples).items())] == counts
    assert max(len(text.split("\n")) for one in examples for text in one.texts) == lines


def test_a_plain_text_notice_goes_with_the_title_that_it_cites(read):
    header = "label,question1,question2,body1,body2\n"
    notice = "Possible Duplicate: Run Java in IIS How do I?"
    (example,) = read(f"{header}1,Run Java in IIS?,Hosting,,{notice}\n".encode()).examples
    assert example.texts[0] == "Hosting\nHow do I?"


def test_a_broken_row_between_stray_quotes_is_not_swallowed(read):
    with pytest.raises(BadInput, match="line 3"):
        read(b'1\ta\t"b\n0\td\te\n1\tf\n0\th\ti 5"\n1\tx\ty\n')


@pytest.mark.parametrize(
    "notice",
    [
        "Possible Duplicate:\nMount a disk\n\n",
        "Possible Duplicate:\r\n\r\nNo such title\r\n",
        "> **Possible Duplicates:**\n> No such title\n> Mount a disk\n\n",
        "Exact duplicate: Mount a disk\n",
        "Duplicate:\nMount a disk\n\n",
        "Possible Duplicate Mount a disk ",
        "Possible Duplicates: Swap size? Mount a disk ",
        "possible duplicate of Is this title in no pair? ",
    ],
)
def test_a_notice_goes_whole_whatever_the_partner(read, notice):
    body = f"{notice}$HOME is empty."
    rows = [(1, "Mount a disk", "Lost files", body), (0, "Swap size?", "Lost files", body)]
    examples = read(saved([(*HEADER, "body2"), *rows])).examples
    assert [one.texts[0] for one in examples] == ["Lost files\n$HOME is empty."] * 2


def test_a_body_about_duplicates_is_no_notice(read):
    body = "Possible duplicates of a file pile up.\n\nWhy?"
    (example,) = read(saved([(*HEADER, "body2"), (1, "A file", "Backups", body)])).examples
    assert example.texts[0] == "Backups\nPossible duplicates of a file pile up. Why?"


def test_a_header_whose_label_alone_is_unknown_says_so(read):
    assert len(read("q1,q2,Duplicate Label\na,b,1\n").examples) == 1
    for rows in ("q1,q2,same\na,b,1\n", "q1,q2,note,same\na,b,c,1\n"):
        with pytest.raises(BadInput, match="line 1: the header names both questions, but no label"):
            read(rows)
