from tuppence.llm.models.providers import BUILT_IN, Protocol, Provider


async def test_a_new_provider_is_one_entry(lab, server, monkeypatch):
    entry = Provider("trial", "Trial", Protocol.OPENAI_CHAT, f"{server.url}/v1", key_variables=("TRIAL_KEY",))
    monkeypatch.setitem(BUILT_IN, "trial", entry)
    monkeypatch.setenv("TRIAL_KEY", "trial-secret")
    server.script("Hi")
    await lab.send(model="trial/m")
    assert server.requests[0].headers["authorization"] == "Bearer trial-secret"
    assert lab.chat.messages[-1].text == "Hi"
