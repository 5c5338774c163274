"""Benchmark text loaded from a retrieval set: a JSON list of stores, each with `memories` and `queries`."""

import json
import random
import re
from pathlib import Path

from cordon import Json


class Dataset:
    def __init__(self, path: Path) -> None:
        stores = json.loads(path.read_text(encoding="utf-8"))
        store = min(stores, key=lambda store: abs(len(store["memories"]) - 600))
        self.small_store_memories: list[Json] = store["memories"]
        self.small_store_queries: list[str] = [query["query"] for query in store["queries"]]
        self.turns: list[str] = [memory["content"] for store in stores for memory in store["memories"]]
        self.queries: list[str] = [query["query"] for store in stores for query in store["queries"]]
        self.sentences = sorted(
            {part for turn in self.turns for part in re.split(r"(?<=[.!?]) ", turn) if len(part) > 30}
        )
        random.Random(1).shuffle(self.queries)

    def sample_sentence_pairs(self, count: int, seed: int = 1) -> list[tuple[int, int]]:
        """Returns `count` pairs of sentence indices, one per memory, to fill a store larger than the data set."""
        rng = random.Random(seed)
        return [(rng.randrange(len(self.sentences)), rng.randrange(len(self.sentences))) for _ in range(count)]

    def join_sentences(self, pair: tuple[int, int]) -> str:
        return " ".join(self.sentences[index] for index in pair)

    def generate_bodies(self, count: int, seed: int = 1, **fields: Json) -> list[Json]:
        return [{"content": self.join_sentences(pair), **fields} for pair in self.sample_sentence_pairs(count, seed)]
