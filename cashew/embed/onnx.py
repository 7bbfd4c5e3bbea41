"""MiniLM on onnxruntime: sentence-transformers' vectors without torch."""

import logging
import os
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from cashew import paths
from cashew.embed.base import MINILM, Matrix, unit_rows
from cashew.errors import ModelUnavailable

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # ranking and relevance are fitted to its vectors
# Each file, with the checksum that names its content in the hub's cache.
FILES = {
    "tokenizer.json": "c17ed520ed8438736732a54957a69306b8822215",
    "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
}
DIMENSIONS = 384
MAX_TOKENS = 256  # the model's limit; its tokenizer file says 128
BATCH_TOKENS = 512  # larger batches fall out of the processor's cache, and are no faster
MOST_PADDING = 10  # tokens; about what one more run of the model costs
CORES = min(os.cpu_count() or 1, 4)
BULK = 100  # texts; from here each core takes whole batches, which wastes no time when another job wants one

_loaded: dict[tuple[str, int], tuple[Any, Any]] = {}
_loading = threading.Lock()


def hub_cache(env: Mapping[str, str]) -> str:
    """The folder that huggingface_hub would use. Importing it to ask would slow every cold start."""
    cache = env.get("XDG_CACHE_HOME") or os.path.join(paths.user_home(env), ".cache")
    folder = env.get("HF_HUB_CACHE") or os.path.join(
        env.get("HF_HOME") or os.path.join(cache, "huggingface"), "hub"
    )
    return paths.resolve(folder, "", env)


def cached_files(cache: str) -> list[Path] | None:
    """The files of our revision, or those of another revision in which they have not changed."""
    snapshots = Path(cache, f"models--{REPOSITORY.replace('/', '--')}", "snapshots")
    for snapshot in (snapshots / REVISION, *sorted(snapshots.glob("*"))):
        files = [snapshot / name for name in FILES]
        if not all(file.is_file() for file in files):
            continue
        checksums = [file.readlink().name for file in files if file.is_symlink()]
        if snapshot.name == REVISION or checksums == list(FILES.values()):
            return files
    return None


def download(cache: str, *, again: bool = False) -> list[Path]:
    import httpx2
    from huggingface_hub import hf_hub_download

    # The hub's own progress bar only shows on a terminal.
    logging.getLogger("cashew").warning("Downloading the embedding model (90 MB) to %s.", cache)
    try:
        return [
            Path(hf_hub_download(REPOSITORY, name, revision=REVISION, cache_dir=cache, force_download=again))
            for name in FILES
        ]
    except (OSError, ValueError, RuntimeError, httpx2.HTTPError) as error:
        raise ModelUnavailable(
            f"Cannot download {REPOSITORY} to {cache} ({type(error).__name__}). "
            "Connect to the network and run `cashew doctor --fix`."
        ) from error


def _session(weights: Path, threads: int, save_in: Path | None = None, *, optimised: bool = False) -> Any:
    import onnxruntime

    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False  # it would keep for good what the longest text needed
    options.intra_op_num_threads = threads
    options.graph_optimization_level = levels.ORT_DISABLE_ALL if optimised else levels.ORT_ENABLE_EXTENDED
    # Threads that spin between runs would take the cores from the search that follows each one.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if save_in:
        options.optimized_model_filepath = str(save_in / "model.onnx")
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
    return onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])


def _load(cache: str, threads: int, keep_copy: bool) -> tuple[Any, Any]:
    # Left alone, onnxruntime stores a device id in the home folder and reports to Microsoft.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as state
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    vocabulary, weights = cached_files(cache) or download(cache)
    native = [error for error in vars(state).values() if isinstance(error, type) and issubclass(error, Exception)]
    broken: tuple[type[Exception], ...] = (OSError, ValueError, RuntimeError, *native)
    # A copy with its graph optimised and its weights in a file of their own is mapped, not parsed.
    copy, session = Path(cache, ".cashew") / f"{vocabulary.parent.name}-{onnxruntime.__version__}", None
    if keep_copy:
        try:
            if not copy.exists():
                copy.parent.mkdir(exist_ok=True)
                with TemporaryDirectory(dir=copy.parent, ignore_cleanup_errors=True) as partial:
                    _session(weights, threads, Path(partial))
                    with suppress(OSError):  # another process was quicker
                        os.rename(partial, copy)
            session = _session(copy / "model.onnx", threads, optimised=True)
        except broken:
            shutil.rmtree(copy, ignore_errors=True)
    try:
        tokenizer, session = Tokenizer.from_buffer(vocabulary.read_bytes()), session or _session(weights, threads)
    except broken as error:
        raise ModelUnavailable(
            f"The model in {vocabulary.parent} is damaged or incomplete. "
            "Run `cashew doctor --fix` to fetch it again."
        ) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer, session


class OnnxEmbedder:
    name = MINILM

    def __init__(self, cache: str, *, keep_copy: bool = True) -> None:
        self.cache, self._keep_copy = cache, keep_copy

    def embed(self, texts: Sequence[str]) -> Matrix:
        threads = 1 if len(texts) >= BULK else CORES
        with _loading:
            if (self.cache, threads) not in _loaded:
                _loaded[self.cache, threads] = _load(self.cache, threads, self._keep_copy)
        tokenizer, session = _loaded[self.cache, threads]
        tokens = [tokenizer.encode(text[: MAX_TOKENS * 40]).ids for text in texts]
        vectors = np.zeros((len(texts), DIMENSIONS), np.float32)

        def run(batch: list[int]) -> None:
            width = len(tokens[batch[0]])
            ids = np.array([tokens[at] + [0] * (width - len(tokens[at])) for at in batch], np.int64)
            mask = (np.arange(width) < np.array([len(tokens[at]) for at in batch])[:, None]).astype(np.int64)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            vectors[batch] = np.einsum("btd,bt->bd", session.run(None, inputs)[0], mask.astype(np.float32))

        if threads == CORES:
            for batch in _batches(tokens):
                run(batch)
        else:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(CORES) as pool:
                list(pool.map(run, _batches(tokens)))
        return unit_rows(vectors)


def _batches(tokens: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Positions of texts of about one length, the longest first."""
    batch: list[int] = []
    for at in sorted(range(len(tokens)), key=lambda at: -len(tokens[at])):
        width = len(tokens[batch[0]]) if batch else 0
        if width * (len(batch) + 1) > BATCH_TOKENS or width - len(tokens[at]) > MOST_PADDING:
            yield batch
            batch = []
        batch.append(at)
    if batch:
        yield batch
