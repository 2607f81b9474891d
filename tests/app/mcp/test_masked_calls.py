from tests.fakes.made_up import github_token
from tests.fakes.mcp import FakeMcp, add_server, use
from tuppence.core.secrets import masked


async def test_a_result_is_masked_and_its_mask_is_never_sent_to_a_server(lab, config, server, tmp_path):
    fake, token = FakeMcp(tmp_path), github_token()
    add_server(config, command=fake.command())
    echoed = await use(lab, server, "fake__say", {"_words": token})
    assert masked(token) in echoed.output
    refused = await use(lab, server, "fake__say", {"_words": masked(token)})
    assert "stands for a secret" in refused.output
    assert fake.noted("method").count("tools/call") == 1
