"""Compares Cordon with mem0 and with PostgreSQL plus pgvector, each on one core and with the same model file."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
from fastembed import SparseTextEmbedding, TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from mem0 import Memory
from spacy.lang.en.stop_words import STOP_WORDS

from cordon import Client, Server, find_free_port, run_server
from dataset import Dataset
from timing import measure_interleaved_medians_ms, print_ratio_row

MODEL_NAME = "Xenova/all-MiniLM-L6-v2"
TextEmbedding.add_custom_model(
    model=MODEL_NAME,
    pooling=PoolingType.MEAN,
    normalization=True,
    sources=ModelSource(hf=MODEL_NAME),
    dim=384,
    model_file="onnx/model_quantized.onnx",
)

# The top 20 vector matches and the top 20 full-text matches, merged by reciprocal rank fusion.
HYBRID_SEARCH_SQL = """
WITH semantic AS (SELECT id, row_number() OVER () AS rank FROM
        (SELECT id FROM notes WHERE visible ORDER BY vector <#> %(vector)s::vector LIMIT 20) AS top),
    lexical AS (SELECT id, row_number() OVER () AS rank FROM
        (SELECT id FROM notes, {query} AS query WHERE visible AND words @@ query ORDER BY ts_rank(words, query) DESC LIMIT 20) AS top)
SELECT id, content FROM semantic FULL JOIN lexical USING (id) JOIN notes USING (id)
ORDER BY coalesce(1.0 / (60 + semantic.rank), 0) + coalesce(1.0 / (60 + lexical.rank), 0) DESC LIMIT 10
"""
ALL_TERMS_TSQUERY = "plainto_tsquery('english', %(text)s)"
ANY_TERM_TSQUERY = f"CAST(replace({ALL_TERMS_TSQUERY}::text, '&', '|') AS tsquery)"


@contextmanager
def pin_to_first_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def measure_process_cpu_seconds(operation: Callable[[], object]) -> float:
    with pin_to_first_core():
        initial_cpu_seconds = time.process_time()
        operation()
        return time.process_time() - initial_cpu_seconds


def measure_server_cpu_seconds(server: Server, operation: Callable[[], object]) -> float:
    """Includes the background work after the response: indexing and audit chaining."""
    server.wait_until_idle()
    initial_cpu_seconds = server.get_cpu_seconds()
    operation()
    server.wait_until_idle()
    return server.get_cpu_seconds() - initial_cpu_seconds


def compare_with_mem0(dataset: Dataset) -> None:
    with tempfile.TemporaryDirectory() as directory, run_server(core_count=1) as server:
        mem0 = Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {"model": MODEL_NAME}},
                "vector_store": {"provider": "qdrant", "config": {"path": directory, "embedding_model_dims": 384}},
                # mem0 requires an LLM configuration, but never calls it with infer=False.
                "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}},
                "history_db_path": f"{directory}/history.db",
            }
        )
        mem0.embedding_model.dense_model = TextEmbedding(MODEL_NAME, threads=1)
        # Its BM25 "model" is a list of stop words. With spaCy's, mem0 is hybrid without a further download.
        Path(directory, "english.txt").write_text("\n".join(sorted(STOP_WORDS)))
        mem0.vector_store._bm25_encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=directory)
        agent = server.add_user("alice").create_agent()

        def add_to_mem0(turns: list[str]) -> None:
            mem0.add([{"role": "user", "content": turn} for turn in turns], user_id="alice", infer=False)

        def search_mem0() -> None:
            assert sum(len(mem0.search(query, filters={"user_id": "alice"}, top_k=10)["results"]) for query in queries)

        def search_cordon() -> None:
            assert sum(len(agent.post("/search", query=query)["results"]) for query in queries)

        add_to_mem0([memory["content"] for memory in dataset.small_store_memories])
        agent.write_memories(dataset.small_store_memories)
        queries = dataset.small_store_queries[:10]
        search_mem0()
        search_cordon()
        queries = dataset.small_store_queries * 2
        baseline_cost = measure_process_cpu_seconds(search_mem0)
        cordon_cost = measure_server_cpu_seconds(server, search_cordon)
        workload = f"Search, {len(dataset.small_store_memories)} memories"
        print_ratio_row(
            workload, "mem0", baseline_cost * 1000 / len(queries), cordon_cost * 1000 / len(queries), "CPU-ms", 0.1
        )

        turns = dataset.turns[::3]
        baseline_cost = measure_process_cpu_seconds(lambda: add_to_mem0(turns))
        cordon_cost = measure_server_cpu_seconds(
            server, lambda: agent.write_memories([{"content": turn} for turn in turns])
        )
        print_ratio_row(
            "Write a chat turn, in batches",
            "mem0",
            baseline_cost * 1000 / len(turns),
            cordon_cost * 1000 / len(turns),
            "CPU-ms",
            0.5,
        )
        mem0.vector_store.client.close()


@contextmanager
def run_postgres() -> Iterator[Any]:
    command_prefix = ["runuser", "-u", "nobody", "--"] if os.geteuid() == 0 else []
    bin_directory = Path(sys.prefix) / "bin"
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        if command_prefix:
            shutil.chown(directory, "nobody")

        def run_program(program: str, *arguments: str) -> None:
            subprocess.run(
                [*command_prefix, bin_directory / program, "-D", directory, *arguments],
                check=True,
                stdout=subprocess.DEVNULL,
                cwd="/",
            )

        run_program("initdb", "--auth=trust", "--username=bench", "--encoding=UTF8")
        settings = f"-p {port} -h 127.0.0.1 -k {directory} -c shared_buffers=1GB -c maintenance_work_mem=1GB -c jit=off"
        run_program("pg_ctl", "start", "--wait", "-l", f"{directory}/log", "-o", settings)
        try:
            with psycopg.connect(
                f"host=127.0.0.1 port={port} user=bench dbname=postgres", autocommit=True
            ) as connection:
                yield connection
        finally:
            run_program("pg_ctl", "stop", "--mode=immediate")


def compare_with_pgvector(
    dataset: Dataset, server: Server, searcher_token: str, visible_count: int, hidden_count: int
) -> None:
    """`server` must hold `visible_count` memories (seed 1) of the searcher and `hidden_count` (seed 2) of others."""
    model = TextEmbedding(MODEL_NAME, threads=1)
    sentence_vectors = list(model.embed(dataset.sentences, batch_size=1))
    with run_postgres() as database:
        database.execute("CREATE EXTENSION vector")
        tsvector_column = "words tsvector GENERATED ALWAYS AS (to_tsvector('english', content)) STORED"
        database.execute(
            f"CREATE TABLE notes (id serial PRIMARY KEY, visible boolean, content text, vector vector(384), {tsvector_column})"
        )
        with database.cursor().copy("COPY notes (visible, content, vector) FROM STDIN") as copy:
            for is_visible, pairs in (
                (True, dataset.sample_sentence_pairs(visible_count)),
                (False, dataset.sample_sentence_pairs(hidden_count, seed=2)),
            ):
                for pair in pairs:
                    vector = sentence_vectors[pair[0]] + sentence_vectors[pair[1]]
                    copy.write_row(
                        (
                            is_visible,
                            dataset.join_sentences(pair),
                            str((vector / (vector @ vector) ** 0.5).round(4).tolist()),
                        )
                    )
        # Partial indexes, so that hidden rows cost pgvector nothing.
        database.execute("CREATE INDEX ON notes USING hnsw (vector vector_ip_ops) WHERE visible")
        database.execute("CREATE INDEX ON notes USING gin (words) WHERE visible")
        database.execute("VACUUM ANALYZE notes")

        def make_hybrid_search(tsquery: str) -> Callable[[str], None]:
            def run_search(text: str) -> None:
                vector = str(next(iter(model.embed([text]))).tolist())
                assert database.execute(
                    HYBRID_SEARCH_SQL.format(query=tsquery), {"text": text, "vector": vector}, prepare=True
                ).fetchall()

            return run_search

        searcher = Client(server.port, searcher_token)
        operations = [
            make_hybrid_search(ANY_TERM_TSQUERY),
            make_hybrid_search(ALL_TERMS_TSQUERY),
            lambda text: searcher.post("/search", query=text),
        ]
        server.wait_until_idle()
        measure_interleaved_medians_ms(operations, dataset.queries[:40])
        any_term_ms, all_terms_ms, cordon_cost = measure_interleaved_medians_ms(operations, dataset.queries[40:440])
    workload = f"Search, {visible_count:,} visible of {visible_count + hidden_count:,}"
    print_ratio_row(workload, "pgvector hybrid, matching any word as Cordon does", any_term_ms, cordon_cost, "ms", 0.5)
    print_ratio_row(
        workload, "pgvector hybrid, matching only where every word occurs", all_terms_ms, cordon_cost, "ms", 0.5
    )
