"""Runs the `gepa` package from PyPI against an OpenAI-compatible endpoint.

Reads one JSON job a line, and writes one JSON result a line. `index.ts` describes both.
"""

import hashlib
import http.client
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import gepa
from gepa.core.adapter import EvaluationBatch
from gepa.strategies.instruction_proposal import InstructionProposalSignature

Json = dict[str, Any]


class Endpoint:
    """A chat endpoint, with one kept-alive connection per thread."""

    def __init__(self, job: Json) -> None:
        self.job = job
        self.url = urlsplit(job["endpoint"])
        self.local = threading.local()
        self.lock = threading.Lock()
        self.tokens = {"agent": 0, "reflection": 0}
        self.seeds = 0

    def next_seed(self) -> int:
        self.seeds += 1
        digest = hashlib.sha256(f"{self.job['seed']} {self.seeds}".encode()).digest()
        return int.from_bytes(digest[:4], "big") >> 1

    def chat(self, purpose: str, messages: list[Json], seed: int) -> str:
        body = {"model": self.job["model"], "messages": messages, "seed": seed, **self.job["sampling"][purpose]}
        try:
            reply = self.post(body)
        except ConnectionError:  # The server closed an idle connection.
            del self.local.connection
            try:
                reply = self.post(body)
            except ConnectionRefusedError:
                sys.exit("gepa stops, as its endpoint has closed.")
        with self.lock:
            self.tokens[purpose] += reply["usage"]["total_tokens"]
        return reply["choices"][0]["message"]["content"] or ""

    def post(self, body: Json) -> Json:
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPConnection(self.url.netloc)
        path = f"{self.url.path.rstrip('/')}/chat/completions"
        self.local.connection.request("POST", path, json.dumps(body).encode(), {"content-type": "application/json"})
        response = self.local.connection.getresponse()
        text = response.read()
        if response.status != 200:
            raise RuntimeError(f"The endpoint answered {response.status}: {text[:300]!r}")
        return json.loads(text)


class Adapter:
    """One request a row. The rows of a batch run at the same time, as promptgrid's do."""

    propose_new_texts = None

    def __init__(self, job: Json, endpoint: Endpoint, threads: ThreadPoolExecutor) -> None:
        self.job, self.endpoint, self.threads = job, endpoint, threads
        self.rollouts = 0

    def evaluate(self, batch: list[Json], candidate: dict[str, str], capture_traces: bool = False) -> EvaluationBatch:
        system = {"role": "system", "content": "\n\n".join([*candidate.values(), self.job["contract"]])}

        def run(row: Json, seed: int) -> Json:
            reply = self.endpoint.chat("agent", [system, {"role": "user", "content": row["input"]}], seed)
            if self.job["served"]:
                asked = {"model": self.job["model"], "messages": [{"content": reply}], "expected": row["expected"]}
                return {"input": row["input"], "reply": reply, **self.endpoint.post(asked)}
            right = reply.split("Answer:")[-1].strip().lower() == row["expected"].lower()
            feedback = "Correct." if right else row.get("feedback", f"Expected: {row['expected']}")
            return {"input": row["input"], "reply": reply, "score": float(right), "feedback": feedback}

        runs = list(self.threads.map(run, batch, [self.endpoint.next_seed() for _ in batch]))
        self.rollouts += len(runs)
        return EvaluationBatch([r["reply"] for r in runs], [r["score"] for r in runs], runs if capture_traces else None)

    def make_reflective_dataset(self, _candidate: Json, batch: EvaluationBatch, components: list[str]) -> Json:
        records = [
            {"Inputs": run["input"], "Generated Outputs": run["reply"], "Feedback": run["feedback"]}
            for run in batch.trajectories
        ]
        if self.job["served"]:  # The reflection model of our own methods sees the contract too.
            records[0] = {"Fixed text that follows the instruction": self.job["contract"], **records[0]}
        return {name: records for name in components}


class Watcher:
    """A gepa callback that notes each new best candidate, and a logger that says nothing."""

    def __init__(self, adapter: Adapter, seed: dict[str, str]) -> None:
        self.adapter = adapter
        self.started = time.perf_counter()
        self.history = [{"rollouts": 0, "seconds": 0.0, "components": seed}]

    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def on_valset_evaluated(self, event: Json) -> None:
        if event["is_best_program"]:
            entry = {"rollouts": self.adapter.rollouts, "seconds": self.seconds(), "components": event["candidate"]}
            self.history.append(entry)

    def log(self, _message: str) -> None:
        pass


def search(job: Json) -> Json:
    endpoint = Endpoint(job)
    template = InstructionProposalSignature.default_prompt_template
    if job["tagged"]:
        template = template.replace("```\n<curr_param>\n```", "<current_text>\n<curr_param>\n</current_text>")

    def reflect(prompt: str) -> str:
        return endpoint.chat("reflection", [{"role": "user", "content": prompt}], endpoint.next_seed())

    with ThreadPoolExecutor(job["concurrency"]) as threads:
        adapter = Adapter(job, endpoint, threads)
        watcher = Watcher(adapter, job["components"])
        result = gepa.optimize(
            seed_candidate=job["components"],
            trainset=job["train"],
            valset=job["validation"],
            adapter=adapter,
            reflection_lm=reflect,
            reflection_prompt_template=template,
            use_merge=True,
            max_metric_calls=job["budget"],
            seed=job["seed"],
            logger=watcher,
            callbacks=[watcher],
        )
    return {
        "components": result.best_candidate,
        "history": watcher.history,
        "rollouts": adapter.rollouts,
        "tokens": endpoint.tokens,
        "seconds": watcher.seconds(),
    }


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(search(json.loads(line))), flush=True)
