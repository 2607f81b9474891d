"""The whole product in a real window, moved by a real mouse and keyboard."""

from tests.e2e.parts.processes import wait_for
from tests.e2e.user import tuppence
from tests.harness import lab_config
from tuppence.app.display.spinner import FRAMES


def test_a_real_model_reads_a_real_file_from_the_first_start(screen, ollama, project, tmp_path):
    (project / "notes.txt").write_text("The secret word is marmalade.\n")
    env = {"OLLAMA_HOST": ollama.url}
    with tuppence(screen, tmp_path, env, project) as user:
        user.click("Use Ollama")
        user.ask("Read the file notes.txt")
        user.see("marmalade", seconds=200)
        wait_for(lambda: user.figures("Model calls")[-1] == "2", "the run to end")
        assert user.figures("Model calls") == ["0", "1", "2"]
        assert user.figures("Tool calls") == ["0", "1"]
        assert len(user.figures("Input tokens")) == 3
        texts = {it[0] for seen in user.history for it in seen}
        assert len(texts & set(FRAMES)) >= 3
        assert "calling model…" in texts
        user.quit()
    with tuppence(screen, tmp_path, env) as user:
        user.see("marmalade")
        user.quit()


def test_a_key_reaches_a_real_keyring_and_comes_back_in_a_header(screen, secret_service, server, project):
    home = secret_service.home / "tuppence"
    home.mkdir()
    (home / "config.toml").write_text(lab_config(server))
    env = secret_service.env | {"TUPPENCE_HOME": str(home), "OLLAMA_HOST": server.url}
    server.key = "sk-real-0123456789"
    server.script("Let in.")
    with tuppence(screen, secret_service.home, env, project) as user:
        user.add_key(server.key)
    assert secret_service.stored() == {("tuppence", "lab/Default"): server.key}
    with tuppence(screen, secret_service.home, env, project) as user:
        user.ask("Hello")
        user.see("Let in.")
        user.quit()
    assert server.requests[0].headers["authorization"] == f"Bearer {server.key}"
    files = [path for path in secret_service.home.rglob("*") if path.is_file()]
    assert not [path for path in files if server.key.encode() in path.read_bytes()]
