from tuppence.app.providers.key_checks import Check
from tuppence.core.secrets import placeholder


async def test_live_output_masks_a_saved_key_though_the_keyring_was_never_asked(lab, server, vault):
    secret = "sk-" + "0123456789" * 3
    lab.app.settings.load()
    await lab.app.checks.save(lab.app.catalog.providers()["openai"], "Work", secret, Check(0))
    server.script("Hi")
    await lab.send()
    await lab.restart()
    (lab.project / "a.txt").write_text(f"KEY={secret}\n")
    vault.reads, live = 0, []
    outcome = await lab.chat.shell.run(
        "cat a.txt; sleep 0.1", sandboxed=False, timeout=60, most_bytes=1_000, progress=live.append
    )
    assert ["".join(live), outcome.text, vault.reads] == [f"KEY={placeholder(secret)}\n"] * 2 + [0]
