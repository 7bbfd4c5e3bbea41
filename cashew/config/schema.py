"""Every setting, with its default, its limits and its line of documentation."""

from collections.abc import Iterator
from dataclasses import Field, dataclass, field, fields, is_dataclass
from typing import Any, TypeVar

from cashew.records import PRIVATE

T = TypeVar("T")
PROVIDERS = ("anthropic", "openai", "ollama", "lmstudio", "claude", "codex", "opencode")
SIGNALS = (
    "meaning", "words", "identifier", "speaker", "date", "answer", "substance",
    "side", "exchange", "temporal", "source", "entity", "causal", "link",
)  # fmt: skip


def setting(default: T, doc: str, **rules: Any) -> T:
    """Rules: `low`, `high`, `choices`, `env` (first wins), `path`, `secret`, `cron`, `duration`, `url`."""
    return field(default=default, repr=not rules.get("secret"), metadata={"doc": doc, **rules})


@dataclass(frozen=True)
class Database:
    path: str = setting("", "The brain's file. Empty means ~/.cashew/graph.db.", path=True)
    workspace: str = setting("", "The workspace in use; it wins over `path`. Set by `cashew workspace use`.")
    backup_dir: str = setting("", "Empty means `backups` beside the brain.", path=True, env=["CASHEW_BACKUP_DIR"])


@dataclass(frozen=True)
class Embedding:
    backend: str = setting(
        "auto",
        "`auto` follows `model`, else the brain, else MiniLM on ONNX. `hash` (or `local`) needs no download.",
        choices=("auto", "onnx", "transformers", "hash", "local", "openai"),
        env=["CASHEW_EMBEDDING_BACKEND"],
    )
    model: str = setting(
        "", "A model name. Any but MiniLM needs `transformers` or `openai`.", env=["CASHEW_EMBEDDING_MODEL"]
    )
    cache_dir: str = setting("", "Empty means the Hugging Face cache.", path=True, env=["CASHEW_MODEL_CACHE"])
    fast_load: bool = setting(True, "Keep a second, 90 MB copy of MiniLM in that cache, which loads faster.")
    base_url: str = setting("", "For `openai`: the endpoint. Empty means that of providers.openai.", url=True)
    api_key: str = setting("", "For `openai`: the key that goes with `base_url`.", secret=True)


@dataclass(frozen=True)
class Llm:
    provider: str = setting(
        "auto",
        "`auto` is Anthropic when it has a key, else none; a key from the environment is asked about first. "
        "`claude`, `codex` and `opencode` run that program.",
        choices=("auto", "none", *PROVIDERS, "claude_code"),
        env=["CASHEW_LLM_PROVIDER", "CASHEW_LLM_BACKEND"],
    )
    model: str = setting("", "Empty means the provider's default.", env=["CASHEW_LLM_MODEL", "CASHEW_CLAUDE_MODEL"])
    timeout: float = setting(120.0, "Seconds to wait for a reply.", low=0.1)
    retries: int = setting(
        2,
        "Further tries after a rate limit, a server error or a timeout.",
        low=0,
        high=10,
    )
    chunk_chars: int = setting(
        6000, "Characters of input in one extraction call. Ollama gets at most 3,000.", low=200
    )
    confirm_tokens: int = setting(50_000, "An ingest that would send more tokens than this asks first.", low=0)


@dataclass(frozen=True)
class Anthropic:
    api_key: str = setting("", "Sent to this provider only.", secret=True, env=["ANTHROPIC_API_KEY"])
    base_url: str = setting("https://api.anthropic.com", "The address.", url=True, env=["ANTHROPIC_BASE_URL"])


@dataclass(frozen=True)
class OpenAI:
    api_key: str = setting("", "Sent to this provider only.", secret=True, env=["OPENAI_API_KEY"])
    base_url: str = setting("https://api.openai.com/v1", "The address.", url=True, env=["OPENAI_BASE_URL"])


@dataclass(frozen=True)
class Ollama:
    api_key: str = setting("", "Sent to this provider only.", secret=True)
    base_url: str = setting("http://localhost:11434/v1", "The address.", url=True)


@dataclass(frozen=True)
class LmStudio:
    api_key: str = setting("", "Sent to this provider only.", secret=True)
    base_url: str = setting("http://localhost:1234/v1", "The address.", url=True)


@dataclass(frozen=True)
class Providers:
    anthropic: Anthropic = Anthropic()
    openai: OpenAI = OpenAI()
    ollama: Ollama = Ollama()
    lmstudio: LmStudio = LmStudio()


@dataclass(frozen=True)
class Domains:
    user: str = setting("user", "The domain of what the user says.", env=["CASHEW_USER_DOMAIN"])
    ai: str = setting("ai", "The domain of what an assistant says.", env=["CASHEW_AI_DOMAIN"])


@dataclass(frozen=True)
class Extract:
    types: tuple[str, ...] = setting((), 'Your own memory types for the LLM to use, each as "name: meaning".')


@dataclass(frozen=True)
class Recall:
    top_k: int = setting(10, "Hits to return.", low=1, env=["CASHEW_TOP_K"])
    token_budget: int = setting(2000, "The size of `context` as text.", low=100, env=["CASHEW_TOKEN_BUDGET"])
    floor: float = setting(0.25, "`context` drops hits of lower relevance.", low=0, high=1)
    seeds: int = setting(5, "Best matches that the walk starts from.", low=0, high=100)
    picks_per_hop: int = setting(3, "Edges followed from each memory.", low=0, high=50)
    depth: int = setting(3, "Hops to walk; 0 is flat search.", low=0, high=6, env=["CASHEW_WALK_DEPTH"])
    recency_weight: float = setting(0.1, "How far recency breaks near-ties.", low=0, env=["CASHEW_TEMPORAL_WEIGHT"])
    use_weight: float = setting(0.1, "How far use and importance do.", low=0, env=["CASHEW_ACCESS_WEIGHT"])
    disable: tuple[str, ...] = setting((), "Ranking signals to switch off.", choices=SIGNALS)


@dataclass(frozen=True)
class Hook:
    relevance: float = setting(0.83, "The least relevance to inject.", low=0, high=1, env=["CASHEW_HOOK_RELEVANCE"])
    max_memories: int = setting(5, "Memories injected for one prompt.", low=0)
    token_budget: int = setting(500, "The size of an injection.", low=100)
    rule_budget: int = setting(
        700, "Tokens for the rules and pinned memories that open a session.", low=0, high=1500
    )
    lesson_budget: int = setting(350, "Tokens for the lessons that open a session.", low=0, high=1500)
    notices: bool = setting(True, "Show you a line on what was recalled and learned.")
    brief: bool = setting(True, "Open a session with where the last one stopped, decisions and commitments.")


@dataclass(frozen=True)
class Capture:
    enabled: bool = setting(True, "Learn from agents' sessions.", env=["CASHEW_CAPTURE"])
    episodes: bool = setting(
        True, "Keep sessions and chats as episodes, and bring them back. Off keeps only facts."
    )
    commits: bool = setting(True, "Read the commit messages of the repositories that agents work in.")
    retention: str = setting(
        "forever", "Such as 90d: sleep deletes older episodes for good.", duration=True, unlimited="forever"
    )
    exclude_projects: tuple[str, ...] = setting((), "Folders in and below which nothing is captured.", path=True)
    llm: bool = setting(
        False, "Learn lessons from each session once it has ended, with the LLM or else the agent's own program."
    )
    daily_tokens: int = setting(200_000, "The most that those calls may use in a day.", low=0)


@dataclass(frozen=True)
class Privacy:
    hook_exclude_tags: tuple[str, ...] = setting((), "Tags kept from the hook, besides those below.")
    llm_exclude_tags: tuple[str, ...] = setting(
        (PRIVATE,), "Tags kept from every LLM: hook, MCP, chat, think, ingest."
    )


@dataclass(frozen=True)
class Gc:
    mode: str = setting(
        "soft", "`soft` hides, `hard` later erases, `off` fades nothing.", choices=("soft", "hard", "off")
    )
    threshold: float = setting(0.01, "Archival memories below this importance are decayed.", low=0, high=1)
    grace_days: float = setting(7.0, "Days after a write or a use in which nothing fades.", low=0)
    half_life_days: float = setting(180.0, "Days of disuse that halve importance.", low=0.001)
    think_cycle_penalty: float = setting(1.5, "How many times faster generated thoughts fade.", low=0.001)


@dataclass(frozen=True)
class Job:
    enabled: bool = setting(True, "Whether it is run, by the schedule or else (not think) by the idle daemon.")
    frequency: str = setting("6h", "An interval such as 30m, 6h or 1d.", duration=True)
    schedule: str = setting("", "A cron expression; it wins over `frequency`.", cron=True)


@dataclass(frozen=True)
class Sleep(Job):
    limit: int = setting(2000, "Memories taken by one cycle.", low=1)


@dataclass(frozen=True)
class Think(Job):
    frequency: str = setting("12h", "An interval such as 30m, 6h or 1d.", duration=True)
    memories: int = setting(8, "Memories given to the LLM in one cycle.", low=2, high=100)


@dataclass(frozen=True)
class Backup(Job):
    frequency: str = setting("1d", "An interval such as 30m, 6h or 1d.", duration=True)
    retention: str = setting("14d", "Older backups are deleted, except the newest.", duration=True)


@dataclass(frozen=True)
class Sync(Job):
    frequency: str = setting("10m", "An interval such as 30m, 6h or 1d.", duration=True)
    episodes: bool = setting(False, "Send sessions and chats too, besides rules and facts.")


@dataclass(frozen=True)
class Daemon:
    idle_minutes: float = setting(30.0, "A daemon that a hook started exits after this long unused.", low=0.001)


@dataclass(frozen=True)
class Chat:
    window_tokens: int = setting(
        0, "The most to send. 0 means 3,000 for local servers and 24,000 otherwise.", low=0
    )
    working_memory: int = setting(12, "Memories held in context.", low=1)


@dataclass(frozen=True)
class Metrics:
    enabled: bool = setting(False, "Record how long recall takes.", env=["CASHEW_METRICS"])


@dataclass(frozen=True)
class Settings:
    database: Database = Database()
    embedding: Embedding = Embedding()
    llm: Llm = Llm()
    providers: Providers = Providers()
    domains: Domains = Domains()
    extract: Extract = Extract()
    recall: Recall = Recall()
    hook: Hook = Hook()
    capture: Capture = Capture()
    privacy: Privacy = Privacy()
    gc: Gc = Gc()
    sleep: Sleep = Sleep()
    think: Think = Think()
    backup: Backup = Backup()
    sync: Sync = Sync()
    daemon: Daemon = Daemon()
    chat: Chat = Chat()
    metrics: Metrics = Metrics()


def _walk(section: Any, prefix: str) -> Iterator[tuple[str, Field[Any]]]:
    for entry in fields(section):
        if is_dataclass(entry.default):
            yield from _walk(entry.default, f"{prefix}{entry.name}.")
        else:
            yield prefix + entry.name, entry


KEYS = dict(_walk(Settings, ""))

# cashew-brain's spellings of our keys, and the keys of its own that never had an effect.
ALIASES = {
    "models.embedding.name": "embedding.model",
    "performance.token_budget": "recall.token_budget",
    "performance.top_k_results": "recall.top_k",
    "performance.walk_depth": "recall.depth",
    "performance.access_weight": "recall.use_weight",
    "performance.temporal_weight": "recall.recency_weight",
    "performance.think_cycle_nodes": "think.memories",
    "node_types.custom": "extract.types",
    "backup.interval": "backup.frequency",
    "backup.retention_period": "backup.retention",
    "backup.auto_backup_enabled": "backup.enabled",
}
TOLERATED = (
    "database.auto_backup", "models.", "domains.default", "domains.classifications", "domains.auto_classify",
    "node_types.core", "performance.similarity_threshold", "performance.clustering_",
    "performance.novelty_threshold", "performance.max_think_iterations", "gc.protect_types", "extract.enabled",
    "extract.frequency", "extract.schedule", "features.", "logging.", "integration.",
)  # fmt: skip
