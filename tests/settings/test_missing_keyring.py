import sys

import keyring
import pytest
from keyring.backends import fail

from tuppence.settings import system_keyring


@pytest.mark.skipif(sys.platform != "linux", reason="other systems bring their own keyring")
async def test_kwallet_is_named_with_the_interface_that_reaches_it(vault):
    keyring.set_keyring(fail.Keyring())
    with pytest.raises(system_keyring.KeyringError, match="Secret Service interface in KWallet"):
        await system_keyring.SharedReads().read("openai")
