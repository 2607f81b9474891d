import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.fakes.pdfs import locked_pdf, pdf
from tests.fakes.wire import Raw
from tests.pictures import picture
from tests.ui.looking import click, find, see, shown
from tests.waiting import until
from tuppence.core.secrets import Masker
from tuppence.llm.models.model import Traits

LOG = "".join(f"line {number}\n" for number in range(300))


@pytest.fixture(autouse=True)
def _configured(config, qapp):
    yield
    qapp.clipboard().clear()


def names(window):
    return [it.name for it in window.chat_page.composer.attachments]


def type_in(window, text, enter=False):
    QTest.keyClicks(window.chat_page.composer.editor, text)
    if enter:
        QTest.keyClick(window.chat_page.composer.editor, Qt.Key.Key_Return)


def paste(window, content):
    clipboard = QApplication.clipboard()
    clipboard.setText(content) if isinstance(content, str) else clipboard.setImage(QImage.fromData(content))
    QTest.keyClick(window.chat_page.composer.editor, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)


def drop(widget, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(
            QPointF(5, 5), actions, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
        )
        QApplication.sendEvent(widget, event)
    assert event.dropAction() is Qt.DropAction.CopyAction


async def test_a_file_is_picked_by_a_few_letters_and_sent(open_window, server, project):
    (project / "shopping_cart.py").write_text("TOTAL = 42\n")
    server.script("Seen.")
    window = await open_window()
    type_in(window, "Explain @shcrt", enter=True)  # before the files have been listed
    await see("shopping_cart.py")
    type_in(window, "", enter=True)
    type_in(window, "please", enter=True)  # before the file has been read
    await see("Seen.")
    sent = server.requests[0].texts[-1]
    assert "TOTAL = 42" in sent
    assert sent.endswith("Explain @shopping_cart.py please")
    assert not names(window)
    window.chat_page.new_chat()
    assert not names(window)


async def test_a_dropped_pdf_is_sent_as_text_and_a_locked_one_is_explained(open_window, server, project):
    (project / "menu.pdf").write_bytes(pdf("Tea is 2"))
    (project / "locked.pdf").write_bytes(locked_pdf())
    server.script("Seen.")
    window = await open_window()
    drop(window.chat_page, project / "menu.pdf", project / "locked.pdf")
    await see("locked.pdf could not be read: it is encrypted")
    assert names(window) == ["menu.pdf"]
    type_in(window, "Sum up", enter=True)
    await see("Seen.")
    assert "[Page 1 of 1]\nTea is 2" in server.requests[0].body["messages"][-1]["content"]


async def test_an_attachment_is_masked_off_the_windows_thread(open_window, project, monkeypatch):
    threads, masked = set(), Masker.masked

    def noting(self, text, before=""):
        if "Tea is 2" in text:
            threads.add(threading.current_thread())
        return masked(self, text, before)

    monkeypatch.setattr(Masker, "masked", noting)
    (project / "menu.txt").write_text("Tea is 2")
    window = await open_window()
    drop(window.chat_page, project / "menu.txt")
    await until(lambda: names(window))
    assert threads
    assert threading.main_thread() not in threads


async def test_the_mouse_alone_attaches_and_removes(open_window):
    window = await open_window()
    for name in ("Attach", "A file of the project (@)", "a.txt", "Remove a.txt"):
        await click(name)
    assert not names(window)
    assert not shown("1 line")


async def test_a_mail_address_opens_no_picker(open_window):
    window = await open_window()
    type_in(window, "@")
    await see("a.txt")
    type_in(window, " me@a")
    assert not shown("a.txt")


async def test_a_long_paste_folds_and_can_be_read_and_unfolded(open_window):
    window = await open_window()
    paste(window, "See: ")
    paste(window, LOG)
    await see("300 lines")
    assert window.chat_page.composer.editor.text == "See: "
    await click("Open Pasted text")
    await click("Unfold into the message")
    assert (window.chat_page.composer.editor.text, names(window)) == (f"See: {LOG}", [])


async def test_attachments_stay_with_their_chat_through_a_switch_and_a_restart(open_window, server, project):
    server.script("Hello.")
    window = await open_window()
    type_in(window, "Hi", enter=True)
    await see("Hello.")
    first = window.bridge.current.chat
    paste(window, picture((9000, 10)))
    window.chat_page.new_chat()  # while the image is being resized
    drop(window.chat_page.composer.editor.viewport(), project / "a.txt")
    await until(lambda: names(window) == ["a.txt"])
    window.bridge.switch_to(first)
    assert names(window) == ["Pasted image"]
    window = await open_window(None)
    await see("1568×32")
    window.chat_page.new_chat()
    assert names(window) == ["a.txt"]


async def test_a_model_without_vision_refuses_an_image_and_keeps_the_draft(open_window, server):
    window = await open_window()
    window.app.catalog.remember(window.app.catalog.providers()["lab"], {"m": Traits(vision=False)})
    paste(window, picture())
    type_in(window, "What is this?", enter=True)
    await see("lab/m cannot see images")
    assert (window.chat_page.composer.editor.text, names(window)) == ("What is this?", ["Pasted image"])
    assert not server.requests


async def test_a_rejected_image_comes_back_to_the_draft_and_can_be_dropped(open_window, server):
    server.script(Raw({"error": {"message": "You uploaded an unsupported image."}}, 400), "Fine.")
    window = await open_window()
    paste(window, picture((9000, 10)))
    type_in(window, "What is this?", enter=True)
    await see("refused an image")
    await until(lambda: names(window) == ["Pasted image"])
    await click("Drop the images")
    await see("Fine.")
    assert [b"image_url" in it.content for it in server.requests] == [True, False]
    assert (window.chat_page.composer.editor.text, names(window)) == ("", [])


async def test_what_is_dropped_on_the_page_follows_the_draft_to_another_project(
    open_window, project, tmp_path
):
    window = await open_window()
    drop(window.chat_page, project / "a.txt")
    await until(lambda: names(window))
    (other := tmp_path / "other").mkdir()
    window.chat_page.composer.project_chosen.emit(other)
    assert (window.bridge.current.chat.project, names(window)) == (other, ["a.txt"])


async def test_a_secret_file_waits_for_the_users_word_and_their_key_stays_hidden(
    open_window, server, project, monkeypatch
):
    monkeypatch.setenv("MISTRAL_API_KEY", key := "mk-0123456789abcdefghijklmn")
    (project / ".env").write_text(f"KEY={key}")
    window = await open_window()
    drop(window.chat_page.composer, project / ".env", project / "gone.txt")
    type_in(window, "Look", enter=True)
    await see("gone.txt could not be read")
    await find("Attach anyway")
    assert not names(window)
    assert not window.bridge.current.chat.messages
    await click("Attach anyway")
    await see("with the secret hidden")
    assert window.chat_page.composer.attachments[0].text == "KEY=[hidden key ...klmn]"


async def test_a_command_takes_the_attachments_of_its_draft(open_window, server, project):
    server.script("Explained.")
    window = await open_window()
    drop(window.chat_page, project / "a.txt")
    await until(lambda: names(window))
    type_in(window, "/explain this", enter=True)
    await until(lambda: server.requests)
    assert '<attachment name="a.txt">\nalpha' in server.requests[0].body["messages"][-1]["content"]
    assert names(window) == []


async def test_a_command_leaves_the_attachments_of_another_draft(open_window, server, project):
    server.script("Explained.")
    window = await open_window()
    drop(window.chat_page, project / "a.txt")
    await until(lambda: names(window))
    type_in(window, "Something else")
    window.starter.launch("explain")
    await until(lambda: server.requests)
    assert b"alpha" not in server.requests[0].content
    assert names(window) == ["a.txt"]
