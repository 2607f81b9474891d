import random
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.pictures import picture
from tuppence.core.errors import ToolError
from tuppence.core.secrets import Masker
from tuppence.workspace.content.attaching import LONGEST_TEXT, attached_file, attached_text
from tuppence.workspace.content.images import MOST_BYTES, fitted_image
from tuppence.workspace.search.file_index import FileIndex


def fitted(content):
    attachment = fitted_image("a.png", BytesIO(content))
    image = Image.open(BytesIO(attachment.image))
    assert (image.size, image.get_format_mimetype()) == (
        (attachment.width, attachment.height),
        attachment.media_type,
    )
    assert len(attachment.image) <= MOST_BYTES
    return image


@pytest.mark.parametrize(
    ("size", "sent"), [((9000, 10), (1568, 32)), ((1, 1), (32, 32)), ((800, 600), (800, 600))]
)
@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"])
def test_an_image_of_any_shape_comes_within_the_limits(size, sent, format):
    image = fitted(picture(size, format))
    assert image.size == sent
    assert image.getpixel((0, 0))[0] > 200


def test_noise_is_compressed_until_it_fits():
    Image.frombytes("RGB", (1568, 1568), random.Random(1).randbytes(1568 * 1568 * 3)).save(
        noise := BytesIO(), "BMP"
    )
    assert fitted(noise.getvalue()).format == "JPEG"


def test_a_photo_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "at home"})
    image = fitted(picture((200, 100), "JPEG", exif=exif))
    assert (image.size, dict(image.getexif())) == ((100, 200), {})


def test_sixteen_bit_grey_keeps_its_shade():
    assert fitted(picture(mode="I;16", color=0x8000)).getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("cut.png", picture()[:80], "damaged"),
        ("empty.JPG", b"", "damaged"),
        ("huge.png", picture((9000, 9000), mode="1", color=0), "megapixels"),
        ("a.zip", b"PK\0\0", "not text, a PDF or an image"),
        ("a.pdf", b"%PDF-1.7\n", "damaged"),
        ("a.log", b"x" * (LONGEST_TEXT + 1), "2 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_attached_is_refused_by_name(project, name, content, why):
    (project / name).write_bytes(content)
    with pytest.raises(ToolError, match=f"{name}.*{why}"):
        attached_file(project / name, project, Masker())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_reads_alike_however_it_was_saved(project, encoding):
    (project / "a.txt").write_bytes("café\r\n".encode(encoding))
    assert attached_file(project / "a.txt", project, Masker())[0] == attached_text("a.txt", "café\n")


def test_secrets_are_known_by_name_by_link_and_by_content(project):
    (project / ".env").write_text("A=1")
    (project / "notes").symlink_to(".env")
    (project / "deploy").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\n" + "b3Bl" * 17)
    (project / "keys.py").write_text('HEAD = "-----BEGIN PRIVATE KEY-----"')
    secret = {it.name for it in project.iterdir() if attached_file(it, project, Masker())[1]}
    assert secret == {".env", "notes", "deploy"}


def test_the_index_leaves_out_ignored_and_secret_files(project):
    for name, text in {".gitignore": "*.log", "x.log": "", ".env": ""}.items():
        (project / name).write_text(text)
    assert FileIndex.of(project, ()).find("", 9) == ["a.txt", ".gitignore"]


def test_names_come_before_folders_and_words_before_letters():
    best_first = ["src/deep/Cart.py", "src/my_cart.py", "cart/a.py", "c_a_r_t.py", "c/a/r/t"]
    assert FileIndex([*reversed(best_first), "other"]).find("cart", 9) == best_first


@given(
    st.lists(st.text("abA/.*[é名 ", min_size=1, max_size=8), unique=True), st.text("abA/*[é名", max_size=4)
)
def test_exactly_the_paths_that_hold_the_letters_in_order_are_found(paths, typed):
    def spells(path):
        letters = iter(path.lower())
        return all(letter in letters for letter in typed.lower())

    found = FileIndex(paths).find(typed, 999)
    assert sorted(found) == sorted(filter(spells, paths))
    assert FileIndex(paths).find(typed, 2) == found[:2]
