"""The master copy of the vectors, in ordinary tables, and its sqlite-vec index.

The index holds only their signs, from which a shortlist is taken. In it a memory's
main vector has its `num` as rowid, and a passage the negative of its own id.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cashew.records import View
from cashew.store import schema
from cashew.store.compact import Matrix, Rows, sign_bits, signs, to_bytes
from cashew.store.database import EACH, Database, each
from cashew.store.memories import MARK_CHANGED
from cashew.store.visibility import visible
from cashew.text.traits import WORDS_ONLY

__all__ = ["Matrix", "Vectors", "usable"]

PAGE = 1000
_OF_MODEL = "e.model = (SELECT value FROM cashew_meta WHERE key = 'model') AND length(e.vector) = 4 * ?"


def usable(vectors: Matrix) -> NDArray[np.bool_]:
    """Which rows are finite and not zero. sqlite-vec accepts the others, and may rank them first."""
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.einsum("ij,ij->i", vectors, vectors)
    return np.asarray(np.isfinite(squares) & (squares > 1e-12))


class Vectors:
    def __init__(self, db: Database) -> None:
        self._db = db

    @property
    def enabled(self) -> bool:
        return self._db.has_table("embeddings")

    @property
    def model(self) -> str | None:
        return self._db.meta("model") or None

    @property
    def dimensions(self) -> int:
        return int(self._db.meta("dimensions") or 0)

    def use_model(self, model: str, dimensions: int, *, aliases: Sequence[str] = ()) -> None:
        """Switch to a model. Vectors of any other stay in the table, unused, until they are replaced."""
        self._db.run(schema.EMBEDDINGS)
        self._db.run(f"UPDATE embeddings SET model = ? WHERE model IN {EACH}", (model, each(aliases)))
        self._db.run("DELETE FROM cashew_passages; DELETE FROM cashew_topics; DELETE FROM cashew_topic_members")
        self._db.set_meta("model", model)
        self._db.set_meta("dimensions", dimensions)
        self.rebuild_index()

    def rebuild_index(self) -> None:
        self._db.run("DROP TABLE IF EXISTS cashew_vec")
        column = f"vector bit[{sign_bits(self.dimensions)}]"
        self._db.run(f"CREATE VIRTUAL TABLE cashew_vec USING vec0({column}, chunk_size=168)")  # fills a page
        for nums, vectors in self.changed_since(-1):
            good = usable(vectors)
            self._index(nums[good].tolist(), vectors[good])
        keys = iter(self._db.column("SELECT -id FROM cashew_passages ORDER BY id"))
        for _, vectors, _ in self.passages():
            self._index(list(islice(keys, len(vectors))), vectors)
        self._db.new_epoch()

    def _index(self, keys: Sequence[int], vectors: Matrix) -> None:
        self._db.run_many(
            "INSERT INTO cashew_vec (rowid, vector) VALUES (?, vec_bit(?))",
            [(key, bits.tobytes()) for key, bits in zip(keys, signs(to_bytes(vectors)), strict=True)],
        )

    def add(self, rows: Sequence[tuple[str, int, Matrix]], now: datetime) -> None:
        """Store, for each memory id and num that has none, its main vector and then those of its passages."""
        model, stamp = self.model, now.isoformat()
        self._db.run_many(
            "INSERT INTO embeddings (node_id, vector, model, updated_at) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (node_id) DO UPDATE SET vector = ?2, model = ?3, updated_at = ?4",
            [(memory_id, vectors[0].tobytes(), model, stamp) for memory_id, _, vectors in rows],
        )
        keys = []
        for _, num, vectors in rows:
            keys.append(num)
            for passage in to_bytes(vectors[1:]):
                sql = "INSERT INTO cashew_passages VALUES (NULL, ?, ?) RETURNING -id"
                keys.append(self._db.value(sql, (num, passage.tobytes())))
        if rows:
            self._index(keys, np.concatenate([vectors for _, _, vectors in rows]))

    def unindex(self, num: int) -> None:
        """Make way for new vectors, and tell the caches."""
        if self.model:
            keys = self._db.column("DELETE FROM cashew_passages WHERE num = ? RETURNING -id", (num,))
            self._db.run_many("DELETE FROM cashew_vec WHERE rowid = ?", [(key,) for key in (num, *keys)])
        self._db.run(MARK_CHANGED, (num,))

    def discard(self, memory_id: str, num: int) -> None:
        """Drop the vectors of a text that has changed. `Embeddings.refresh` makes new ones."""
        self.unindex(num)
        if self.enabled and self._db.run("DELETE FROM embeddings WHERE node_id = ?", (memory_id,)):
            self._db.set_meta("stale_vectors", each([*json.loads(self._db.meta("stale_vectors") or "[]"), num]))
            self._db.new_epoch()

    def take_discarded(self) -> list[int]:
        if not self._db.meta("stale_vectors"):
            return []
        return list(
            json.loads(self._db.value("DELETE FROM cashew_meta WHERE key = 'stale_vectors' RETURNING value"))
        )

    def _unpack(self, rows: Sequence[tuple[int, bytes]], number: type[np.generic]) -> tuple[Rows, Matrix]:
        stored = np.frombuffer(b"".join([row[1] for row in rows]), number).reshape(len(rows), self.dimensions)
        vectors = stored.astype(np.float32, copy=False)
        with np.errstate(all="ignore"):  # a broken vector stays broken, for `usable` to find
            lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
            if np.abs(lengths - 1).max(initial=0) > 1e-3:  # they are bytes, or another program stored them
                vectors = (vectors / np.where(np.abs(lengths - 1) > 1e-3, lengths, 1)).astype(np.float32)
        return np.array([row[0] for row in rows], np.int64), vectors

    def changed_since(self, rev: int) -> Iterator[tuple[Rows, Matrix]]:
        """Main vectors by num, a page at a time."""
        dimensions = self.dimensions
        while rows := self._db.rows(
            "SELECT n.num, e.vector, n.rev FROM thought_nodes n JOIN embeddings e ON e.node_id = n.id"
            f" WHERE n.rev > ? AND {_OF_MODEL} ORDER BY n.rev LIMIT {PAGE}",
            (rev, dimensions),
        ):
            yield self._unpack(rows, np.float32)
            rev = rows[-1][2]

    def passages(self, after: int = 0) -> Iterator[tuple[Rows, Matrix, int]]:
        """Their owners and vectors and the last id, a page at a time."""
        sql = f"SELECT num, vector, id FROM cashew_passages WHERE id > ? ORDER BY id LIMIT {PAGE}"
        while rows := self._db.rows(sql, (after,)):
            after = rows[-1][2]
            yield *self._unpack(rows, np.int8), after

    def of(self, nums: Iterable[int]) -> tuple[Rows, Matrix]:
        """Every vector of these memories, main ones first, with its owner."""
        keys = each(nums)
        main = self._db.rows(
            "SELECT n.num, e.vector FROM thought_nodes n JOIN embeddings e ON e.node_id = n.id"
            f" WHERE n.num IN {EACH} AND {_OF_MODEL}",
            (keys, self.dimensions),
        )
        further = self._db.rows(f"SELECT num, vector FROM cashew_passages WHERE num IN {EACH}", (keys,))
        owners, vectors = self._unpack(main, np.float32)
        more_owners, more_vectors = self._unpack(further, np.int8)
        return np.concatenate([owners, more_owners]), np.concatenate([vectors, more_vectors])

    def shortlist(self, query: Matrix, view: View, limit: int) -> list[int]:
        """The owners of the visible vectors whose signs are most like the query's."""
        # sqlite-vec applies `rowid IN` before it cuts the top k; a join would be applied after.
        keys = self._db.column(
            f"""SELECT rowid FROM cashew_vec WHERE vector MATCH vec_bit(?) AND k = ? AND rowid IN (
                SELECT num FROM thought_nodes n WHERE {visible(view)} UNION ALL
                SELECT -p.id FROM cashew_passages p JOIN thought_nodes n USING (num) WHERE {visible(view)})""",
            (signs(query[None]).tobytes(), min(limit, 4096)),
        )
        owners = self._db.column(
            f"SELECT num FROM cashew_passages WHERE id IN {EACH}", (each(-k for k in keys if k < 0),)
        )
        return [key for key in keys if key > 0] + owners

    def embeddable(self) -> list[int]:
        """Every memory that should have a vector: statements first, and then the newest first."""
        return self._db.column(
            f"SELECT num FROM thought_nodes WHERE content != '' AND num NOT NULL AND NOT traits & {WORDS_ONLY}"
            " ORDER BY layer = 'episode', said_at DESC, num DESC"
        )

    def strays(self) -> int:
        """Vectors of memories that another program deleted."""
        return self.enabled and int(
            self._db.value("SELECT count(*) FROM embeddings WHERE node_id NOT IN (SELECT id FROM thought_nodes)")
        )

    def faults(self, nums: Iterable[int]) -> dict[str, int]:
        """Why these memories have no usable vector."""
        counts = {"missing": 0, "wrong_dim": 0, "zero_norm": 0, "nan_or_inf": 0}
        for (blob,) in (
            self.enabled
            and self._db.rows(
                "SELECT e.vector FROM thought_nodes n LEFT JOIN embeddings e ON e.node_id = n.id WHERE "
                f"n.num IN {EACH}",
                (each(nums),),
            )
        ) or []:
            if blob is None:
                counts["missing"] += 1
            elif not isinstance(blob, bytes) or len(blob) != 4 * self.dimensions:
                counts["wrong_dim"] += 1
            elif not np.isfinite(vector := np.frombuffer(blob, np.float32)).all():
                counts["nan_or_inf"] += 1
            else:
                counts["missing" if vector.any() else "zero_norm"] += 1  # a sound one belongs to another model
        return counts
