"""The providers that Tenon knows without being told."""

from tenon.core.provider import Provider

CUSTOM = "custom"  # whatever --base-url points at
LOCAL = "local"  # a llama-server that Tenon starts
CUSTOM_KEY_VARIABLE = "TENON_API_KEY"

# Open models that call tools. The default is the one that fits any laptop.
LOCAL_MODELS = {
    "unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M": "about 3 GB; for 8 GB of memory; simple edits",
    "unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF:Q4_K_M": "about 19 GB; for 32 GB of memory; much better",
}

# In the order in which a key in the environment makes one the default.
BUILT_IN = {
    "anthropic": Provider(
        base_url="https://api.anthropic.com",
        api="anthropic",
        key_env="ANTHROPIC_API_KEY",
        default_model="claude-sonnet-5-6",
        catalogue="anthropic",
    ),
    "openai": Provider(
        base_url="https://api.openai.com/v1",
        api="responses",
        key_env="OPENAI_API_KEY",
        default_model="gpt-6.2-sol",
        catalogue="openai",
        quirks=["max_completion_tokens"],
    ),
    "gemini": Provider(
        base_url="https://generativelanguage.googleapis.com/v1beta",
        api="gemini",
        key_env=["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        default_model="gemini-3.8-flash",
        catalogue="google",
    ),
    "deepseek": Provider(
        base_url="https://api.deepseek.com",
        key_env="DEEPSEEK_API_KEY",
        default_model="deepseek-v4-pro",
        catalogue="deepseek",
        thinking_style="thinking",
        quirks=["reasoning_required"],
    ),
    "qwen": Provider(
        base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        key_env="DASHSCOPE_API_KEY",
        default_model="qwen3-max",
        thinking_style="enable_thinking",
    ),
    "kimi": Provider(
        base_url="https://api.moonshot.ai/v1",
        key_env=["MOONSHOT_API_KEY", "MOONSHOTAI_API_KEY"],
        default_model="kimi-k3",
        catalogue="moonshotai",
        thinking_style="thinking",
        quirks=["reasoning_required"],
    ),
    "glm": Provider(
        base_url="https://api.z.ai/api/paas/v4",
        key_env="ZAI_API_KEY",
        default_model="glm-5.4",
        catalogue="zai",
        thinking_style="thinking",
        extra_body={"tool_stream": True},  # or long arguments are held back past the idle deadline
    ),
    "openrouter": Provider(
        base_url="https://openrouter.ai/api/v1",
        key_env="OPENROUTER_API_KEY",
        default_model="anthropic/claude-sonnet-5.6",
        catalogue="openrouter",
        thinking_style="reasoning",
    ),
    "mistral": Provider(
        base_url="https://api.mistral.ai/v1",
        key_env="MISTRAL_API_KEY",
        default_model="mistral-large-4",
        catalogue="mistral",
        quirks=["alternate_roles", "no_stream_options", "short_ids"],
    ),
    "groq": Provider(
        base_url="https://api.groq.com/openai/v1",
        key_env="GROQ_API_KEY",
        default_model="openai/gpt-oss-120b",
        catalogue="groq",
    ),
    "xai": Provider(
        base_url="https://api.x.ai/v1", key_env="XAI_API_KEY", default_model="grok-4.7", catalogue="x-ai"
    ),
    "azure": Provider(  # its URL comes from AZURE_OPENAI_ENDPOINT, and a model's id is a deployment's name
        api="responses",
        key_env="AZURE_OPENAI_API_KEY",
        key_header="api-key",
        catalogue="azure",
        quirks=["max_completion_tokens"],
    ),
    "ollama": Provider(base_url="http://localhost:11434", api="ollama"),
    "llamacpp": Provider(
        base_url="http://localhost:8080/v1", key_env="LLAMA_API_KEY", thinking_style="template"
    ),
    "lmstudio": Provider(base_url="http://localhost:1234/v1"),
    "vllm": Provider(base_url="http://localhost:8000/v1", key_env="VLLM_API_KEY", thinking_style="template"),
    LOCAL: Provider(thinking_style="template", default_model=next(iter(LOCAL_MODELS))),
}
LOCAL_SERVERS = ("ollama", "llamacpp", "lmstudio", "vllm")

# Whose model a bare id is.
FAMILIES = {
    "anthropic": ("claude-",),
    "openai": ("gpt-", "chatgpt-", "codex-", "o1", "o3", "o4"),
    "gemini": ("gemini-",),
    "deepseek": ("deepseek-",),
    "qwen": ("qwen",),
    "kimi": ("kimi-", "moonshot-"),
    "glm": ("glm-",),
    "mistral": ("mistral-", "codestral", "devstral", "magistral", "ministral", "pixtral"),
    "xai": ("grok-",),
}


def family_of(model_id: str) -> str | None:
    """The provider that makes and hosts a model of this name. Tags and files mark self-hosted ones."""
    name = model_id.lower()
    if ":" in name or name.endswith(".gguf") or name.startswith("gpt-oss"):
        return None
    return next((provider for provider, prefixes in FAMILIES.items() if name.startswith(prefixes)), None)
