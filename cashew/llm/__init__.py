"""Language models behind one protocol. SDKs load only when a model is made."""

from collections.abc import Callable, Mapping

from cashew.config import Settings
from cashew.errors import BadConfig
from cashew.llm.base import Backend, FunctionBackend, Message, Model

__all__ = ["Message", "Model", "make_model", "provider_of"]

PROGRAMS = ("claude", "codex", "opencode")
DEFAULT_MODELS = {"anthropic": "claude-haiku-5-5", "claude": "haiku"}
# Ollama's context is 4,096 tokens by default, its chat completions API cannot raise that, and the excess is cut
# without a word. This leaves room for the instructions and the answer.
OLLAMA_INPUT_CHARS = 3000
NO_LLM = "Set ANTHROPIC_API_KEY, or run `cashew config set provider` with ollama, lmstudio, openai or claude."


def provider_of(settings: Settings) -> str | None:
    provider = settings.llm.provider
    if provider == "auto":
        return "anthropic" if settings.providers.anthropic.api_key else None
    return {"none": None, "claude_code": "claude"}.get(provider, provider)


def make_model(
    settings: Settings,
    env: Mapping[str, str],
    *,
    provider: str | None = None,
    model: str | None = None,
    model_fn: Callable[[str], str] | None = None,
) -> Model | None:
    """The configured model, or None. `llm.model` only applies to the configured provider."""
    if model_fn:
        return Model(FunctionBackend(model_fn), settings.llm.chunk_chars)
    configured = provider_of(settings)
    if not (provider := provider or configured):
        return None
    model = model or (settings.llm.model if configured in (provider, None) else "") or DEFAULT_MODELS.get(provider)
    if provider in PROGRAMS:
        from cashew.llm.programs import BY_NAME

        return Model(BY_NAME[provider](model or "", settings.llm.timeout, env), settings.llm.chunk_chars)
    if not model:
        raise BadConfig(f"{provider} needs a model name. Run `cashew config set model NAME`.")
    backend: Backend
    if provider == "anthropic":
        from cashew.llm.anthropic_api import AnthropicApi

        backend = AnthropicApi(model, settings.providers.anthropic, settings.llm)
    else:
        from cashew.llm.openai_api import OpenAiApi

        account = getattr(settings.providers, provider)
        backend = OpenAiApi(provider, model, account.base_url, account.api_key, settings.llm)
    limit = settings.llm.chunk_chars
    return Model(backend, limit, OLLAMA_INPUT_CHARS if provider == "ollama" else None)
