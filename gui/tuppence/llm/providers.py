"""Who serves models, and where."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace


class Protocol(StrEnum):
    OPENAI_CHAT = "openai-chat"
    OLLAMA = "ollama"


class Provider(Struct, frozen=True):
    id: str
    name: str
    protocol: Protocol
    base_url: str
    vendor: str = ""  # the built-in provider whose dialect and prices apply
    key_variables: tuple[str, ...] = ()
    address_variable: str = ""  # applies only together with a key from the same environment
    key_prefixes: tuple[str, ...] = ()  # by which a pasted key is recognised
    key_page: str = ""
    billing_page: str = ""
    suggested: tuple[str, ...] = ()  # how the ids of good first models begin
    stream: bool = True
    local: bool = False  # calls cost nothing
    stall_seconds: float = 300

    @property
    def needs_key(self) -> bool:
        return bool(self.key_page)


_BUILT_IN = (
    Provider(
        "ollama", "Ollama", Protocol.OLLAMA, "http://127.0.0.1:11434", suggested=("qwen3-coder", "qwen")
    ),
    Provider(
        "mistral",
        "Mistral",
        Protocol.OPENAI_CHAT,
        "https://api.mistral.ai/v1",
        key_variables=("MISTRAL_API_KEY",),
        key_page="https://console.mistral.ai/api-keys",
        billing_page="https://console.mistral.ai/billing",
        suggested=("mistral-large-latest", "mistral-large"),
    ),
    Provider(
        "openrouter",
        "OpenRouter",
        Protocol.OPENAI_CHAT,
        "https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        key_prefixes=("sk-or-",),
        key_page="https://openrouter.ai/settings/keys",
        billing_page="https://openrouter.ai/settings/credits",
        suggested=("anthropic/claude-sonnet",),
    ),
    Provider(
        "deepseek",
        "DeepSeek",
        Protocol.OPENAI_CHAT,
        "https://api.deepseek.com",
        key_variables=("DEEPSEEK_API_KEY",),
        key_page="https://platform.deepseek.com/api_keys",
        billing_page="https://platform.deepseek.com/top_up",
        suggested=("deepseek-v",),
    ),
    Provider(
        "groq",
        "Groq",
        Protocol.OPENAI_CHAT,
        "https://api.groq.com/openai/v1",
        key_variables=("GROQ_API_KEY",),
        key_prefixes=("gsk_",),
        key_page="https://console.groq.com/keys",
        billing_page="https://console.groq.com/settings/billing",
        suggested=("openai/gpt-oss-120b",),
    ),
)
BUILT_IN = {provider.id: replace(provider, vendor=provider.id) for provider in _BUILT_IN}
