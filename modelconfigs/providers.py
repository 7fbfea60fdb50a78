"""What we know about each provider. Model names change, so none is listed."""

from dataclasses import dataclass
from enum import IntEnum

from config.security.addresses import origin

BUILTIN = "builtin"
CUSTOM = "custom"


class JsonMode(IntEnum):
    """How a request asks for JSON. When a provider refuses one, the next lower is tried."""

    PROMPT_ONLY = 0
    OBJECT = 1
    SCHEMA = 2


@dataclass(frozen=True)
class Provider:
    label: str
    base_url: str = ""
    json_mode: JsonMode = JsonMode.SCHEMA
    # Assumed when the configuration states none.
    context_window: int = 32_768


PROVIDERS = {
    CUSTOM: Provider("OpenAI-compatible (one-api, new-api, llama.cpp …)"),
    "deepseek": Provider("DeepSeek", "https://api.deepseek.com", JsonMode.OBJECT),
    "qwen": Provider("Qwen", "https://dashscope.aliyuncs.com/compatible-mode/v1", JsonMode.OBJECT),
    "glm": Provider("GLM", "https://open.bigmodel.cn/api/paas/v4", JsonMode.OBJECT),
    "kimi": Provider("Kimi", "https://api.moonshot.cn/v1", JsonMode.OBJECT),
    "ark": Provider("Ark", "https://ark.cn-beijing.volces.com/api/v3"),
    "minimax": Provider("MiniMax", "https://api.minimaxi.com/v1", JsonMode.PROMPT_ONLY),
    "openai": Provider("OpenAI", "https://api.openai.com/v1"),
    "vllm": Provider("vLLM", "http://localhost:8000/v1"),
    # Ollama cuts a longer prompt without a word, so assume its smallest default.
    "ollama": Provider("Ollama", "http://localhost:11434/v1", context_window=4096),
    BUILTIN: Provider(BUILTIN),
}


def provider_for_url(base_url: str) -> str:
    address = origin(base_url)
    if address.endswith(":11434"):
        return "ollama"
    hosted = {origin(p.base_url): name for name, p in PROVIDERS.items() if "https" in p.base_url}
    return hosted.get(address, CUSTOM)
