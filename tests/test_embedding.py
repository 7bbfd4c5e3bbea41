import hashlib
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import MODEL_CACHE
from helpers import FACTS, texts, tuned, write

from cashew import Brain, CashewError
from cashew.clients.hermes_plugin import backend
from cashew.embed.hashed import HashEmbedder
from cashew.embed.onnx import BULK, FILES, REVISION, OnnxEmbedder, cached_files
from cashew.embed.profile import KNOWN, calibrate
from cashew.embed.transformers import TransformersEmbedder


@pytest.mark.slow
def test_onnx_gives_the_vectors_of_sentence_transformers():
    if not os.environ.get("CASHEW_TEST_REQUIRE_CLIENTS"):
        pytest.importorskip("sentence_transformers", reason="scripts/test left out torch")
    samples = [*FACTS, "", "Zoë 周五 🙂", " ".join(f"word{n}" for n in range(70)), " ".join(FACTS * 8)]
    ours, reference = OnnxEmbedder(MODEL_CACHE), TransformersEmbedder("all-MiniLM-L6-v2", None)
    assert ours.name == reference.name
    assert (ours.embed(samples) * reference.embed(samples)).sum(axis=1).min() > 0.9999


def test_a_text_has_one_vector_whether_embedded_alone_or_in_bulk():
    embedder = OnnxEmbedder(MODEL_CACHE)
    samples = [" ".join([FACTS[n % len(FACTS)], *["again"] * (n % 13), str(n)]) for n in range(BULK + 7)]
    alone = np.concatenate([embedder.embed([text]) for text in samples])
    assert np.abs(embedder.embed(samples) - alone).max() < 1e-5


def test_the_built_in_profile_is_what_calibration_gives():
    embedder = OnnxEmbedder(MODEL_CACHE)
    assert vars(calibrate(embedder)) == pytest.approx(vars(KNOWN[embedder.name]), abs=0.01)
    assert KNOWN[embedder.name].duplicate == pytest.approx(0.92, abs=0.005)


def test_a_cached_model_needs_no_network_and_keeps_no_telemetry(home, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = (
        "import sys; sys.addaudithook(lambda e, a: "
        "e.startswith('socket.') and sys.exit(3))\nfrom cashew import Brain\nBrain.open().remember('Tea.')"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert [path.name for path in home.iterdir()] == [".cashew"]


@pytest.mark.parametrize("half_downloaded", [False, True])
@pytest.mark.process
def test_without_the_model_text_is_stored_and_found_by_keyword(cashew, tmp_path, half_downloaded):
    for name in ("tokenizer.json", "onnx/model.onnx") if half_downloaded else ():
        write(
            tmp_path / "models" / "models--Xenova--all-MiniLM-L6-v2" / "snapshots" / REVISION / name,
            '{"version": "1',
        )
    offline = {"CASHEW_MODEL_CACHE": str(tmp_path / "models"), "HF_HUB_OFFLINE": "1"}
    assert "keyword" in cashew("memory", "add", FACTS[3], env=offline).stderr
    assert cashew.found("boiler", env=offline) == [FACTS[3]]
    assert cashew.json("stats")["embedded"] == 0
    assert cashew.json("sleep")["orphans_embedded"] == 1
    assert cashew.found("heating maintenance") == [FACTS[3]]


def snapshot(cache, revision, checksums):
    """The real model, laid out as the hub's cache would hold a revision with these checksums."""
    model = cache / "models--Xenova--all-MiniLM-L6-v2"
    (model / "blobs").mkdir(parents=True, exist_ok=True)
    (model / "snapshots" / revision / "onnx").mkdir(parents=True)
    for name, checksum, real in zip(FILES, checksums, cached_files(MODEL_CACHE), strict=True):
        if not (model / "blobs" / checksum).exists():
            (model / "blobs" / checksum).symlink_to(real)
        (model / "snapshots" / revision / name).symlink_to(model / "blobs" / checksum)


def test_the_pinned_checksums_are_those_of_the_pinned_revision():
    vocabulary, weights = (file.read_bytes() for file in cached_files(MODEL_CACHE))
    as_git_blob = hashlib.sha1(b"blob %d\0%b" % (len(vocabulary), vocabulary))
    assert [as_git_blob.hexdigest(), hashlib.sha256(weights).hexdigest()] == list(FILES.values())


@pytest.mark.process
def test_another_revision_is_used_only_if_its_files_are_the_same(cashew, tmp_path, monkeypatch, configure):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    configure({"embedding": {"fast_load": False}})
    snapshot(tmp_path / "models", "0" * 40, [FILES["tokenizer.json"], "0" * 64])
    assert "Cannot download" in cashew("memory", "add", FACTS[2]).stderr
    assert cashew.json("stats")["embedded"] == 0 and not backend._model_is_cached()
    snapshot(tmp_path / "models", "f" * 40, FILES.values())
    assert not cashew("memory", "add", FACTS[3]).stderr
    assert cashew.found("heating maintenance") == [FACTS[3]] and backend._model_is_cached()


def test_the_pinned_revision_is_used_from_a_cache_that_was_copied_without_links(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    folder = tmp_path / "models--Xenova--all-MiniLM-L6-v2" / "snapshots" / REVISION
    shutil.copytree(cached_files(MODEL_CACHE)[0].parent, folder)
    assert cached_files(str(tmp_path)) == [folder / name for name in FILES] and backend._model_is_cached()


class Spoiled(HashEmbedder):
    def embed(self, texts):
        vectors = super().embed(texts)
        for vector, text in zip(vectors, texts, strict=True):
            vector *= np.nan if "boiler" in text else 0 if "choir" in text else 1
        return vectors


def test_zero_and_nan_vectors_are_never_stored():
    with Brain.open(embedder=Spoiled()) as brain:
        brain.extract("\n".join(FACTS))
        assert brain.store.db.value("SELECT count(*) FROM embeddings") == len(FACTS) - 2
        assert brain.recall("boiler")[0].content == FACTS[3]


def test_a_brain_never_mixes_models(cashew, brain):
    brain.extract("\n".join(FACTS))
    cashew("config", "set", "embeddingBackend", "local")
    for command in (["context", "--hints", "boiler"], ["memory", "add", "New."]):
        assert "migrate-embeddings" in cashew(*command, code=1).stderr
    assert cashew.json("migrate-embeddings", "-y") == {"embedded": len(FACTS), "model": "hash"}
    assert cashew.found("boiler service") == [FACTS[3]]
    with pytest.raises(CashewError, match="hash"):
        brain.remember("This process still has the old model.")


def test_an_openai_endpoint_is_batched_calibrated_and_resumable(brain, llm):
    brain.extract("\n".join(f"- Crate {n} holds apples" for n in range(300)) + f"\n- {FACTS[3]}")
    budget = [7]

    def answer(body):
        budget[0] -= 1
        vectors = OnnxEmbedder(MODEL_CACHE).embed(body["input"]) + 0.1  # a model whose cosines are all high
        return (
            {"raw": {"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors.tolist())][::-1]}}
            if budget[0] > 0
            else {"status": 401}
        )

    llm.answer = answer
    settings = tuned(
        embedding__backend="openai",
        embedding__model="tiny",
        embedding__base_url=f"{llm.url}/v1",
        embedding__api_key="own",
        providers__openai__api_key="other",
    )
    with Brain.open(settings=settings) as remote, pytest.raises(CashewError, match="45 memories still lack"):
        remote.embeddings.migrate()
    budget[0] = 100
    with Brain.open(settings=settings) as remote:
        assert remote.embeddings.migrate() == 45
        assert remote.embeddings.profile.unrelated > 0.7
        assert texts(remote.recall("when is the boiler serviced", min_relevance=0.83)) == [FACTS[3]]
        assert not remote.recall("explain monads", min_relevance=0.83)
    assert max(len(request["body"]["input"]) for request in llm.requests) == 64
    assert all("Bearer own" in request["headers"] for request in llm.requests)


@pytest.mark.process
def test_the_fast_loading_copy_is_optional_and_replaced_when_damaged(cashew, tmp_path, configure):
    (tmp_path / "models").mkdir()
    name = "models--Xenova--all-MiniLM-L6-v2"
    (tmp_path / "models" / name).symlink_to(f"{MODEL_CACHE}/{name}")
    for fast in (False, True):
        configure({"embedding": {"cache_dir": str(tmp_path / "models"), "fast_load": fast}})
        cashew("memory", "add", FACTS[3 if fast else 2])
        copies = list((tmp_path / "models").glob(".cashew/*/weights"))
        assert len(copies) == fast
    write(copies[0], "cut short")
    assert cashew.found("heating maintenance") == [FACTS[3]] and not copies[0].exists()
