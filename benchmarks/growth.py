"""How time and memory grow: with fields, classes, events and vocabulary."""

import gc
import tracemalloc

from river import naive_bayes

import streamnb

from . import data
from .measure import learn_only, predict_then_learn, race, table


def allocated(work):
    """The bytes that the result of the work holds on to."""
    tracemalloc.start()
    try:
        kept = work()
        gc.collect()
        return tracemalloc.get_traced_memory()[0], kept
    finally:
        tracemalloc.stop()


def taught(model, samples):
    learn_only(model, samples)()
    return model


def tenfold_rows():
    shapes = [(10_000, 10, 3), (10_000, 100, 3), (10_000, 10, 30), (100_000, 10, 3)]
    streams = [data.samples(*data.gaussians(*shape)) for shape in shapes]
    seconds = race(
        *(lambda samples=samples: predict_then_learn(streamnb.NaiveBayes(), samples) for samples in streams)
    )
    for shape, samples, spent in zip(shapes, streams, seconds, strict=True):
        size, _ = allocated(lambda samples=samples: taught(streamnb.NaiveBayes(), samples))
        yield *(f"{n:,}" for n in shape), f"{spent / len(samples) * 1e6:.1f}", f"{size / 1000:.0f}"


def vocabulary_rows():
    def work(kind, vocabulary, size):
        known = [({f"w{word}": 1 for word in range(start, start + 20)}, 0) for start in range(0, vocabulary, 20)]
        documents = data.word_counts(size, vocabulary)
        return lambda: predict_then_learn(taught(kind(), known + documents[: size // 10]), documents)

    for name in ("MultinomialNB", "BernoulliNB", "ComplementNB"):
        ours = race(
            *(work(getattr(streamnb, name), vocabulary, 20_000) for vocabulary in (1000, 100_000)), rounds=7
        )
        peer = race(*(work(getattr(naive_bayes, name), vocabulary, 20) for vocabulary in (1000, 100_000)), rounds=2)
        micros = (f"{seconds / 20_000 * 1e6:.1f}" for seconds in ours)
        yield f"`{name}`", *micros, f"{ours[1] / ours[0]:.1f}×", f"{peer[1] / peer[0]:.0f}×"


def run(options):
    table("Ten times as much", ["Events", "Fields", "Classes", "µs an event", "Model's kB"], tenfold_rows())
    header = ["Model", "µs at 1,000 tokens", "µs at 100,000", "Growth", "river's growth"]
    table("Vocabulary", header, vocabulary_rows())
