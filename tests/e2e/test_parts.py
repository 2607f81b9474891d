"""The real parts work on their own, so that a failure elsewhere in this folder is Tuppence's."""

import subprocess
import sys

import httpx

from tests.e2e.parts.processes import running, scratch_env

READ = {
    "type": "function",
    "function": {
        "name": "read",
        "description": "Read a text file.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
    },
}

TWO_FIELDS = """
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

app = QApplication()
window = QWidget(windowTitle="Two fields")
window.setGeometry(40, 30, 300, 200)
upper, lower = QLineEdit(window), QLineEdit(window)
lower.setGeometry(0, 100, 300, 100)
lower.returnPressed.connect(app.quit)
window.show()
app.exec()
print(ascii([upper.text(), lower.text()]))
"""


def chat(ollama, model, messages):
    request = {"model": model, "messages": messages, "tools": [READ], "options": {"num_ctx": 8192}}
    return httpx.post(
        f"{ollama.url}/api/chat", json=request | {"stream": False}, timeout=200, trust_env=False
    )


def test_the_tool_model_calls_read_and_quotes_the_result(ollama):
    messages = [{"role": "user", "content": "Read the file notes.txt"}]
    reply = chat(ollama, ollama.tool_model, messages).json()["message"]
    [call] = reply["tool_calls"]
    assert (call["function"]["name"], call["function"]["arguments"]) == ("read", {"path": "notes.txt"})

    messages += [reply, {"role": "tool", "content": "The password is marmalade."}]
    answer = chat(ollama, ollama.tool_model, messages).json()["message"]
    assert "The password is marmalade." in answer["content"]


def test_the_plain_model_refuses_tools(ollama):
    response = chat(ollama, ollama.plain_model, [{"role": "user", "content": "Hello"}])
    assert response.status_code == 400
    assert "does not support tools" in response.text


def test_clicks_and_keys_reach_a_real_window(screen, tmp_path):
    env = scratch_env(tmp_path) | screen.env
    with running([sys.executable, "-c", TWO_FIELDS], env=env, stdout=subprocess.PIPE) as program:
        window = screen.window("Two fields")
        assert (window.x, window.y, window.width, window.height) == (40, 30, 300, 200)
        screen.focus(window)
        screen.click(window, 150, 150)
        screen.type("-Read notes.txt!")
        screen.press("BackSpace", "Return")
        assert program.communicate(timeout=30)[0].strip() == "['', '-Read notes.txt']"


def test_a_saved_secret_reaches_the_keyring_and_no_file_in_the_clear(secret_service, tmp_path):
    assert secret_service.stored() == {}
    save = "import keyring; keyring.set_password('shop', 'till', 'sk-marmalade')"
    subprocess.run([sys.executable, "-c", save], env=scratch_env(tmp_path) | secret_service.env, check=True)

    assert secret_service.stored() == {("shop", "till"): "sk-marmalade"}
    [keyring_file] = secret_service.home.rglob("login.keyring")
    assert b"sk-marmalade" not in keyring_file.read_bytes()
