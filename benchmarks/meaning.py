"""What a text's vector gains on banking77, what it costs, and how well it tells "none of these". On one core."""

import csv
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from huggingface_hub import hf_hub_download
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from threadpoolctl import threadpool_limits
from tokenizers import Padding, Tokenizer

import streamnb

from . import data
from .accuracy import Run, calibration_error, evaluate, percent
from .files import command_seconds
from .measure import cpu_seconds, learn_only, predict_then_learn, table

VECTOR = "text:vector"
FIRST = 1000
TIMED = 1500
FOREIGN, OPENING = 500, 12  # texts from each other data set, and words of a review
HELD_OUT, SHARE, PROBES = 10, 0.05, 2000
INPUTS = {"words": ["text"], "words and vector": ["text", VECTOR], "vector": [VECTOR]}


def only(keys, samples):
    return [({key: x[key] for key in keys}, y) for x, y in samples]


def in_blocks(vectors, labels, size_after, teach):
    """A peer answers a block of events, and then `teach(start, end)` gives the model that has learnt them too."""
    model, start, hits, confidences = None, 0, [], []
    while start < len(labels):
        end = start + size_after(start)
        if model is None:
            hits, confidences = [False] * (end - 1), [0.0] * (end - 1)
        else:
            chances = model.predict_proba(vectors[start:end])
            hits += list(model.classes_[chances.argmax(axis=1)] == labels[start:end])
            confidences += list(chances.max(axis=1))
        model, start = teach(start, end) if end < len(labels) else None, end
    return Run(np.array(hits), np.array(confidences), None, None)


def accuracy_rows(samples, embed):
    vectors, labels = np.array([x[VECTOR] for x, _ in samples]), np.array([y for _, y in samples])
    classes, sgd = np.unique(labels), SGDClassifier(loss="log_loss", fit_intercept=False, random_state=0)
    names = [(embed.transform_one({"text": name.replace("_", " ")}), name) for name in classes.tolist()]

    def after_names():
        model = streamnb.CalibratedNB()
        for x, y in names:
            model.learn_one(x, y)
        return evaluate(model, samples)

    runs = {
        f"`CalibratedNB`, {name}": lambda keys=keys: evaluate(streamnb.CalibratedNB(), only(keys, samples))
        for name, keys in INPUTS.items()
    } | {
        "`CalibratedNB`, words and vector, after the classes' names": after_names,
        "`SGDClassifier`, ten events at a time": lambda: in_blocks(
            vectors,
            labels,
            lambda _: 10,
            lambda start, end: sgd.partial_fit(vectors[start:end], labels[start:end], classes),
        ),
        "Logistic regression, retrained at each tenth of growth": lambda: in_blocks(
            vectors,
            labels,
            lambda seen: max(10, seen // 10),
            lambda _, end: LogisticRegression(C=30).fit(vectors[:end], labels[:end]),
        ),
    }
    for name, work in runs.items():
        done = []
        seconds = cpu_seconds(lambda work=work, done=done: done.append(work()))
        [run] = done
        cost = f"{1e6 * seconds / len(samples):,.0f}"
        yield name, percent(run.hits), percent(run.hits[: FIRST - 1]), f"{calibration_error(run):.3f}", cost


def unfamiliar_rows(samples, foreign):
    classes = sorted({y for _, y in samples})
    held_out = set(np.random.default_rng(0).choice(classes, HELD_OUT, replace=False).tolist())
    known = [(x, y) for x, y in samples if y not in held_out]
    groups = known[-PROBES:], [(x, y) for x, y in samples if y in held_out], foreign
    for name, keys in INPUTS.items():
        model, probes = streamnb.CalibratedNB(), [[x for x, _ in only(keys, group)] for group in groups]
        for start, end in ((0, FIRST), (FIRST, len(known) - PROBES)):
            learn_only(model, only(keys, known[start:end]))()
            alarms, *caught = ([model.familiarity_one(x) < SHARE for x in group] for group in probes)
            usual, *tops = (np.array([max(model.predict_proba_one(x).values()) for x in group]) for group in probes)
            least = np.quantile(usual, SHARE)
            cells = [f"{percent(ours)} ({percent(top < least)})" for ours, top in zip(caught, tops, strict=True)]
            yield name.capitalize(), f"{end:,}", percent(alarms), *cells


def encoder_alone(embed, texts):
    """The two libraries at their best: all the texts are sorted by length, and go 32 at a time."""
    folder = Path(hf_hub_download(embed.model, "tokenizer.json", local_files_only=True)).parent
    tokenizer, options = Tokenizer.from_file(folder / "tokenizer.json"), onnxruntime.SessionOptions()
    tokenizer.padding, options.intra_op_num_threads = Padding(), 1
    encode = tokenizer.compile().encode_batch
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx", options)

    def work():
        ordered = sorted(texts, key=lambda text: len(encode([text])[0]))
        for start in range(0, len(ordered), 32):
            batch = encode(ordered[start : start + 32])
            ids, mask = np.array([each.ids for each in batch]), np.array([each.attention_mask for each in batch])
            session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})

    return work


def cost_rows(samples, embed):
    warm, timed = samples[:-TIMED], samples[-TIMED:]

    def whole_stream(keys):
        """So that what is done only now and then, such as factoring the covariance, is in it."""
        return cpu_seconds(predict_then_learn(streamnb.CalibratedNB(), only(keys, samples))) / len(samples)

    bare, vector = map(min, zip(*[(whole_stream([]), whole_stream([VECTOR])) for _ in range(3)], strict=True))
    yield "The vector's term, to predict and then learn", f"{1e6 * (vector - bare):,.0f}", ""

    alone = encoder_alone(embed, [x["text"] for x, _ in timed])
    with tempfile.TemporaryDirectory() as scratch:
        few, more = Path(scratch, "few.csv"), Path(scratch, "more.csv")
        for path, rows in ((few, warm[:100]), (more, warm[:100] + timed)):
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "label"), *((x["text"], y) for x, y in rows)])
        rounds = [
            (cpu_seconds(alone), *(command_seconds("learn", path, "--embed=text") for path in (few, more)))
            for _ in range(2)
        ]
    theirs, start_up, ours = map(min, zip(*rounds, strict=True))
    yield "The encoder alone", f"{1e6 * theirs / TIMED:,.0f}", "100%"
    yield (
        "`learn --embed`, less its start-up",
        f"{1e6 * (ours - start_up) / TIMED:,.0f}",
        f"{theirs / (ours - start_up):.0%}",
    )


def with_vectors(embed, samples):
    rows = embed.transform_many(pd.DataFrame([x for x, _ in samples])).to_dict("records")
    return [(x, y) for x, (_, y) in zip(rows, samples, strict=True)]


def run(options):
    samples, sms, reviews = (data.load(name, options.data) for name in ("banking77", "SMS", "reviews"))
    if not (samples and sms and reviews):
        return
    embed = streamnb.Embed(["text"])
    samples = with_vectors(embed, samples)
    openings = [({"text": " ".join(x["text"].split()[:OPENING])}, y) for x, y in reviews[:FOREIGN]]
    foreign = with_vectors(embed, sms[:FOREIGN] + openings)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})  # a command's encoder takes a thread for each core that it may use
    try:
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            header = ["Model", "All", "The first 1,000", "Calibration error", "µs an event"]
            table("Meaning on banking77", header, accuracy_rows(samples, embed))
            header = ["Fields", "Learnt", "False alarms", "Held-out intents", "Other subjects"]
            table("None of these: the share flagged", header, unfamiliar_rows(samples, foreign))
            table("The cost of meaning", ["Work", "µs an event", "Speed"], cost_rows(samples, embed))
    finally:
        os.sched_setaffinity(0, cores)
