"""The providers that Tenon knows without being told."""

import os
from functools import cache
from types import ModuleType
from urllib.parse import urlsplit

from msgspec.structs import replace

from tenon.core.provider import ModelSpec, Price, Provider

CUSTOM = "custom"  # whatever --base-url points at
LOCAL = "local"  # a llama-server that Tenon starts
CUSTOM_KEY_VARIABLE = "TENON_API_KEY"
GATEWAY_TOKEN_VARIABLE = "ANTHROPIC_AUTH_TOKEN"
OLLAMA_PORT = 11434

# Open models that call tools. The default is the one that fits any laptop.
LOCAL_MODELS = {
    "unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M": "about 3 GB; for 8 GB of memory; simple edits",
    "unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF:Q4_K_M": "about 19 GB; for 32 GB of memory; much better",
}

_PLAN = ModelSpec(price=Price())  # paid by the month, so a token costs nothing more
_LONG_REPLIES = ModelSpec(max_output=32_768)  # for those that stop after a few thousand tokens unless told


def _chatgpt() -> ModuleType:
    from tenon.llm.signin import chatgpt

    return chatgpt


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
        default_model="qwen3.7-max",
        models={"qwen3.7-max": ModelSpec(context_window=1_000_000)},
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
        session_header="x-session-id",
        thinking_style="reasoning",
    ),
    "mistral": Provider(
        base_url="https://api.mistral.ai/v1",
        key_env="MISTRAL_API_KEY",
        default_model="mistral-large-4",
        catalogue="mistral",
        session_header="x-affinity",
        every_model=_LONG_REPLIES,
        quirks=["alternate_roles", "no_stream_options", "short_ids"],
    ),
    "groq": Provider(
        base_url="https://api.groq.com/openai/v1",
        key_env="GROQ_API_KEY",
        default_model="openai/gpt-oss-120b",
        catalogue="groq",
        every_model=_LONG_REPLIES,
    ),
    "xai": Provider(
        base_url="https://api.x.ai/v1", key_env="XAI_API_KEY", default_model="grok-4.7", catalogue="x-ai"
    ),
    "chatgpt": Provider(
        base_url="https://api.openai.com/v1",
        api="responses",
        login=lambda ui: _chatgpt().log_in(ui),
        get_key=lambda credentials: _chatgpt().access_token(credentials),
        default_model="gpt-6.2-sol",
        catalogue="openai",
        every_model=_PLAN,
        quirks=["namespaced_tools", "no_output_limit"],
    ),
    "kimi-coding": Provider(
        base_url="https://api.kimi.com/coding/v1",
        key_env="KIMI_API_KEY",
        default_model="kimi-for-coding",
        every_model=_PLAN,
        thinking_style="thinking",
        quirks=["reasoning_required"],
    ),
    "glm-coding": Provider(
        base_url="https://api.z.ai/api/coding/paas/v4",
        key_env=["ZAI_CODING_API_KEY", "ZAI_API_KEY"],
        default_model="glm-5.4",
        catalogue="zai",
        every_model=_PLAN,
        thinking_style="thinking",
        extra_body={"tool_stream": True},
    ),
    "qwen-token-plan": Provider(
        base_url="https://token-plan.maas.qwencloudapi.com/compatible-mode/v1",
        key_env="QWEN_TOKEN_PLAN_API_KEY",
        default_model="qwen3.8-max",
        every_model=_PLAN,
        thinking_style="enable_thinking",
    ),
    "xiaomi-token-plan": Provider(
        base_url="https://token-plan-sgp.xiaomimimo.com/v1",
        key_env="XIAOMI_TOKEN_PLAN_SGP_API_KEY",
        default_model="mimo-v2.6-pro",
        every_model=_PLAN,
        thinking_style="thinking",
        quirks=["reasoning_required"],
    ),
    "opencode-go": Provider(
        base_url="https://opencode.ai/inference/go/openai/v1",
        key_env="OPENCODE_API_KEY",
        default_model="glm-5.4",
        every_model=_PLAN,
        session_header="x-opencode-session",
    ),
    # The clouds have no default model, since their variables are often set for other reasons.
    "bedrock": Provider(api="anthropic", key_env="AWS_BEARER_TOKEN_BEDROCK", quirks=["bearer_key"]),
    "bedrock-openai": Provider(api="responses", key_env="AWS_BEARER_TOKEN_BEDROCK"),
    "vertex": Provider(
        api="gemini",
        key_command="gcloud auth application-default print-access-token",
        quirks=["bearer_key"],
    ),
    "azure": Provider(  # a model's id is a deployment's name
        api="responses",
        key_env="AZURE_OPENAI_API_KEY",
        key_header="api-key",
        catalogue="azure",
        quirks=["max_completion_tokens"],
    ),
    "ollama": Provider(base_url=f"http://localhost:{OLLAMA_PORT}", api="ollama"),
    "llamacpp": Provider(
        base_url="http://localhost:8080/v1", key_env="LLAMA_API_KEY", thinking_style="template"
    ),
    "lmstudio": Provider(base_url="http://localhost:1234/v1"),
    "vllm": Provider(base_url="http://localhost:8000/v1", key_env="VLLM_API_KEY", thinking_style="template"),
    LOCAL: Provider(thinking_style="template", default_model=next(iter(LOCAL_MODELS))),
}
LOCAL_SERVERS = ("ollama", "llamacpp", "lmstudio", "vllm")

# The variables that say where a provider is, as its maker's own SDK reads them.
ADDRESS_VARIABLES = {
    "anthropic": ["ANTHROPIC_BASE_URL"],
    "openai": ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    "gemini": ["GOOGLE_GEMINI_BASE_URL"],
    "groq": ["GROQ_BASE_URL"],
    "ollama": ["OLLAMA_HOST"],
    "azure": ["AZURE_OPENAI_ENDPOINT"],
    "bedrock": ["AWS_REGION", "AWS_DEFAULT_REGION"],
    "bedrock-openai": ["AWS_REGION", "AWS_DEFAULT_REGION"],
    "vertex": ["GOOGLE_CLOUD_PROJECT"],
}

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


def _variable(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def address_in_environment(name: str) -> str:
    """The base URL that the environment gives a built-in provider, or an empty string."""
    value = _variable(*ADDRESS_VARIABLES.get(name, ()))
    if not value:
        return ""
    match name:
        case "ollama":
            return _ollama_address(value)
        case "groq":
            return value.rstrip("/").removesuffix("/openai/v1") + "/openai/v1"
        case "azure":  # the portal shows the whole address of one operation
            scheme, _, rest = value.partition("?")[0].partition("://")
            host, _, path = rest.partition("/")
            prefix, found, _ = f"/{path}".partition("/openai")
            return f"{scheme}://{host}{prefix if found else ''}/openai/v1"
        case "bedrock":
            return f"https://bedrock-mantle.{value}.api.aws/anthropic"
        case "bedrock-openai":
            return f"https://bedrock-mantle.{value}.api.aws/openai/v1"
        case "vertex":
            place = _variable("GOOGLE_CLOUD_LOCATION") or "global"
            hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
            host = hosts.get(place, f"{place}-aiplatform")
            return f"https://{host}.googleapis.com/v1/projects/{value}/locations/{place}/publishers/google"
    return value


def _ollama_address(value: str) -> str:
    """The same variable tells the server where to listen, so it may be `0.0.0.0` or `:8000`."""
    if "://" not in value:
        authority, slash, path = value.partition("/")
        port = "" if ":" in authority.rpartition("]")[2] else f":{OLLAMA_PORT}"
        value = f"http://{authority}{port}{slash}{path}"
    return (
        value.replace("//0.0.0.0", "//127.0.0.1").replace("//:", "//127.0.0.1:").replace("//[::]", "//[::1]")
    )


def same_host(first: str, second: str) -> bool:
    host = _host_and_port(first)
    return host is not None and host == _host_and_port(second)


@cache
def _host_and_port(url: str) -> tuple[str, int] | None:
    try:
        parts = urlsplit(url.strip())
        return (parts.hostname, parts.port or 443) if parts.hostname else None
    except ValueError:
        return None


def _gateway(name: str) -> str:
    """The address that the environment puts in place of a vendor's own, or an empty string."""
    vendor = BUILT_IN.get(name)
    address = address_in_environment(name) if vendor and vendor.base_url and vendor.key_env else ""
    return "" if vendor and same_host(address, vendor.base_url) else address


def is_redirected(name: str, provider: Provider) -> bool:
    """Whether its address is that of a gateway which the environment names."""
    return bool(provider.base_url) and provider.base_url == _gateway(name)


def with_own_keys(name: str, provider: Provider) -> Provider:
    """A built-in provider with the variables meant for its address: a gateway's are not the vendor's."""
    vendor = BUILT_IN[name]
    usual_keys = provider.key_env == vendor.key_env
    if same_host(provider.base_url, vendor.base_url):
        return replace(provider, key_env=[]) if usual_keys and _gateway(name) else provider
    if name != "anthropic":
        return provider
    fields = [line.partition(":") for line in _variable("ANTHROPIC_CUSTOM_HEADERS").splitlines()]
    headers = {field.strip(): value.strip() for field, colon, value in fields if colon}
    provider = replace(provider, headers=headers | provider.headers)
    if usual_keys and _variable(GATEWAY_TOKEN_VARIABLE) and not (provider.api_key or provider.key_command):
        return replace(provider, key_env=GATEWAY_TOKEN_VARIABLE, quirks=[*provider.quirks, "bearer_key"])
    return provider
