# Cashew's settings, with their defaults. Uncomment a key and its section, or use `cashew config set`.
# ${VAR} and ${VAR:-fallback} expand, and relative paths start from this file's folder.

# database:
#   path: ""  # The brain's file. Empty means ~/.cashew/graph.db.
#   workspace: ""  # The workspace in use; it wins over `path`. Set by `cashew workspace use`.
#   backup_dir: ""  # Empty means `backups` beside the brain.

# embedding:
#   backend: "auto"  # `auto` follows `model`, else the brain, else MiniLM on ONNX. `hash` (or `local`) needs no download.
#   model: ""  # A model name. Any but MiniLM needs `transformers` or `openai`.
#   cache_dir: ""  # Empty means the Hugging Face cache.
#   fast_load: true  # Keep a second, 90 MB copy of MiniLM in that cache, which loads faster.
#   base_url: ""  # For `openai`: the endpoint. Empty means that of providers.openai.
#   api_key: ""  # For `openai`: the key that goes with `base_url`.

# llm:
#   provider: "auto"  # `auto` is Anthropic when it has a key, else none; a key from the environment is asked about first. `claude`, `codex` and `opencode` run that program.
#   model: ""  # Empty means the provider's default.
#   timeout: 120.0  # Seconds to wait for a reply.
#   retries: 2  # Further tries after a rate limit, a server error or a timeout.
#   chunk_chars: 6000  # Characters of input in one extraction call. Ollama gets at most 3,000.
#   confirm_tokens: 50000  # An ingest that would send more tokens than this asks first.

# providers:
#   anthropic:
#     api_key: ""  # Sent to this provider only.
#     base_url: "https://api.anthropic.com"  # The address.
#   openai:
#     api_key: ""  # Sent to this provider only.
#     base_url: "https://api.openai.com/v1"  # The address.
#   ollama:
#     api_key: ""  # Sent to this provider only.
#     base_url: "http://localhost:11434/v1"  # The address.
#   lmstudio:
#     api_key: ""  # Sent to this provider only.
#     base_url: "http://localhost:1234/v1"  # The address.

# domains:
#   user: "user"  # The domain of what the user says.
#   ai: "ai"  # The domain of what an assistant says.

# extract:
#   types: []  # Your own memory types for the LLM to use, each as "name: meaning".

# recall:
#   top_k: 10  # Hits to return.
#   token_budget: 2000  # The size of `context` as text.
#   floor: 0.25  # `context` drops hits of lower relevance.
#   seeds: 5  # Best matches that the walk starts from.
#   picks_per_hop: 3  # Edges followed from each memory.
#   depth: 3  # Hops to walk; 0 is flat search.
#   recency_weight: 0.1  # How far recency breaks near-ties.
#   use_weight: 0.1  # How far use and importance do.
#   disable: []  # Ranking signals to switch off.

# hook:
#   relevance: 0.83  # The least relevance to inject.
#   max_memories: 5  # Memories injected for one prompt.
#   token_budget: 500  # The size of an injection.
#   rule_budget: 700  # Tokens for the rules and pinned memories that open a session.
#   lesson_budget: 350  # Tokens for the lessons that open a session.
#   notices: true  # Show you a line on what was recalled and learned.
#   brief: true  # Open a session with where the last one stopped, decisions and commitments.

# capture:
#   enabled: true  # Learn from agents' sessions.
#   episodes: true  # Keep sessions and chats as episodes, and bring them back. Off keeps only facts.
#   commits: true  # Read the commit messages of the repositories that agents work in.
#   retention: "forever"  # Such as 90d: sleep deletes older episodes for good.
#   exclude_projects: []  # Folders in and below which nothing is captured.
#   llm: false  # Learn lessons from each session once it has ended, with the LLM or else the agent's own program.
#   daily_tokens: 200000  # The most that those calls may use in a day.

# privacy:
#   hook_exclude_tags: []  # Tags kept from the hook, besides those below.
#   llm_exclude_tags: ["vault:private"]  # Tags kept from every LLM: hook, MCP, chat, think, ingest.

# gc:
#   mode: "soft"  # `soft` hides, `hard` later erases, `off` fades nothing.
#   threshold: 0.01  # Archival memories below this importance are decayed.
#   grace_days: 7.0  # Days after a write or a use in which nothing fades.
#   half_life_days: 180.0  # Days of disuse that halve importance.
#   think_cycle_penalty: 1.5  # How many times faster generated thoughts fade.

# sleep:
#   enabled: true  # Whether it is run, by the schedule or else (not think) by the idle daemon.
#   frequency: "6h"  # An interval such as 30m, 6h or 1d.
#   schedule: ""  # A cron expression; it wins over `frequency`.
#   limit: 2000  # Memories taken by one cycle.

# think:
#   enabled: true  # Whether it is run, by the schedule or else (not think) by the idle daemon.
#   frequency: "12h"  # An interval such as 30m, 6h or 1d.
#   schedule: ""  # A cron expression; it wins over `frequency`.
#   memories: 8  # Memories given to the LLM in one cycle.

# backup:
#   enabled: true  # Whether it is run, by the schedule or else (not think) by the idle daemon.
#   frequency: "1d"  # An interval such as 30m, 6h or 1d.
#   schedule: ""  # A cron expression; it wins over `frequency`.
#   retention: "14d"  # Older backups are deleted, except the newest.

# sync:
#   enabled: true  # Whether it is run, by the schedule or else (not think) by the idle daemon.
#   frequency: "10m"  # An interval such as 30m, 6h or 1d.
#   schedule: ""  # A cron expression; it wins over `frequency`.
#   episodes: false  # Send sessions and chats too, besides rules and facts.

# daemon:
#   idle_minutes: 30.0  # A daemon that a hook started exits after this long unused.

# chat:
#   window_tokens: 0  # The most to send. 0 means 3,000 for local servers and 24,000 otherwise.
#   working_memory: 12  # Memories held in context.

# metrics:
#   enabled: false  # Record how long recall takes.
