"""Wherever an exception, a signal handler or a fork lands, a change is made whole or not at all."""

import contextlib
import copy
import gc
import itertools
import os
import random
import signal
import sys
import threading
import time
import traceback

import numpy as np
import pytest

import streamnb
from streamnb import _hosting
from tests.streams import INPUTS, events, taught

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")


def ensemble_that_merges():
    return streamnb.BayesEnsemble([streamnb.CalibratedNB(), streamnb.NaiveBayes()])


MAKERS = [*_hosting.kinds().values(), ensemble_that_merges]
every_kind = pytest.mark.parametrize("kind", MAKERS)
kinds_that_read_numbers = pytest.mark.parametrize(
    "kind", [kind for kind in MAKERS if kind is not streamnb.CategoricalNB]
)


def growing(kind, size, first=0):
    """Samples that keep bringing new fields, tokens and classes, so that arrays keep being resized."""
    rng = random.Random(first)
    samples = []
    for i in range(first, first + size):
        x = INPUTS.get(kind, events)(rng) | {f"n{i % 24}": i + 1.0}
        if kind not in INPUTS or kind is streamnb.NaiveBayes:
            x[f"s{i % 5}"] = f"word{i} more{i // 2}" if i % 2 else f"code{i}"
        samples.append((x, f"c{i % 18 // 2}"))
    return samples


def answers(model, xs):
    return dict(model.class_counts), [model.joint_log_likelihood(x) for x in xs]


def agree(one, other):
    return one[0] == pytest.approx(other[0]) and one[1] == [pytest.approx(scores) for scores in other[1]]


@contextlib.contextmanager
def at_call(number, action):
    """Acts where a signal's handler could run: as some Python function begins."""
    calls = itertools.count()

    def trace(frame, event, argument):
        if frame.f_code.co_filename not in (__file__, contextlib.__file__) and next(calls) == number:
            action()

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(previous)


def press_ctrl_c():
    raise KeyboardInterrupt


def interrupted(change, model, number):
    try:
        with at_call(number, press_ctrl_c):
            change(model)
    except KeyboardInterrupt:
        return True
    return False


def out_of_memory(change, model, number):
    import _testcapi

    try:
        _testcapi.set_nomemory(number, number + 1)
        try:
            change(model)
        finally:
            _testcapi.remove_mem_hooks()
    except Exception:  # NumPy and the interpreter turn some into other errors
        return True
    return False


def changes(kind):
    """Each gives a model, a change to it, and samples that show the change."""
    past, coming = growing(kind, 16), growing(kind, 4, first=16)
    xs, ys = map(list, zip(*coming, strict=True))
    other = taught(kind(), coming)
    timed = [(x, y, 1, t) for t, (x, y) in enumerate(past)]
    numbers = np.arange(12.0).reshape(4, 3)
    rows = [dict(enumerate(row)) for row in numbers.tolist()]
    yield "first", kind(), lambda model: model.learn_one(*coming[0]), xs
    yield "learn", taught(kind(), past), lambda model: model.learn_one(*coming[0]), xs
    yield "batch", taught(kind(), past), lambda model: model.learn_many(xs, ys), xs
    yield "array", taught(kind(), past), lambda model: model.learn_many(numbers, ys), rows
    yield "rename", taught(kind(), past), lambda model: model.rename_class("c0", "z"), xs
    if kind is not ensemble_that_merges:
        yield "epoch", taught(kind(half_life=1), timed), lambda model: model.learn_one(*coming[0], 1, 70), xs
    if _hosting.why_inexact(other, False) is None:
        yield "merge", taught(kind(), past), lambda model: model.merge(other), xs
        yield "join", taught(kind(), past), lambda model: model.rename_class("c0", "c1"), xs
        yield "unlearn", taught(kind(), past + coming[:1]), lambda model: model.unlearn_one(*coming[0]), xs


def points(density):
    """Ever sparser, so that a change with thousands of points is not tried at them all."""
    return itertools.accumulate(itertools.count(), lambda point, _: int(point * (1 + 1 / density)) + 1, initial=0)


def outcomes(original, change, xs):
    changed = copy.deepcopy(original)
    change(changed)
    return answers(original, xs), answers(changed, xs)


def check_failures(kind, fail, density):
    for name, original, change, xs in changes(kind):
        allowed, data = outcomes(original, change, xs), original.to_bytes()
        failures = misses = 0
        for point in points(density):
            model = streamnb.from_bytes(data)
            failed = fail(change, model, point)
            failures, misses = failures + failed, 0 if failed else misses + 1
            if misses == 3:  # some failed allocations go unnoticed
                break
            left = answers(model, xs)
            assert any(agree(left, whole) for whole in allowed), (name, point)
            model.learn_one(xs[0], "c1", t=71)
            assert agree(answers(streamnb.from_bytes(model.to_bytes()), xs), answers(model, xs)), (name, point)
        assert failures, name


@every_kind
@pytest.mark.parametrize("density", [0.5, pytest.param(5, marks=pytest.mark.slow)])
def test_an_interrupted_change_is_whole_or_undone(kind, density):
    check_failures(kind, interrupted, density)


@pytest.mark.parametrize(
    "kind", [kind if kind in INPUTS else pytest.param(kind, marks=pytest.mark.slow) for kind in MAKERS]
)
def test_a_change_that_runs_out_of_memory_is_whole_or_undone(kind):
    """In a process of its own, so that a crash is only a failure."""
    pytest.importorskip("_testcapi")
    assert exit_status(forked(lambda: check_failures(kind, out_of_memory, 1)), seconds=200) == 0


@pytest.mark.parametrize("kind", [streamnb.CalibratedNB, streamnb.BayesEnsemble])
def test_a_save_that_runs_out_of_memory_does_not_crash(kind):
    pytest.importorskip("_testcapi")
    model = taught(kind(), [({"v": i + 0.5, "text": f"word{i} more"}, i % 2) for i in range(30)])

    def fail_each_allocation():
        data = model.to_bytes()
        failed = [out_of_memory(kind.to_bytes, model, point) for point in range(3000)]
        assert any(failed) and not any(failed[-100:]) and model.to_bytes() == data

    assert exit_status(forked(fail_each_allocation), seconds=200) == 0


def learn_in_batches(model, samples):
    for x, y in samples:
        model.learn_many([x], [y])


def learn_as_a_host(model, samples):
    teacher = _hosting.ServedModel(model).teacher()
    for x, y in samples:
        teacher.learn(x, "slip", None, None)
        teacher.unlearn(x, "slip", None)
        teacher.learn(x, y, None, None)


def learn_by_merging(model, samples):
    for sample in samples:
        model.merge(taught(type(model)(), [sample]))


@pytest.mark.usefixtures("frequent_thread_switches")
@pytest.mark.parametrize(
    ("kind", "teach"),
    [
        *((kind, taught) for kind in MAKERS),
        *((streamnb.NaiveBayes, teach) for teach in (learn_in_batches, learn_as_a_host, learn_by_merging)),
    ],
)
def test_a_setting_that_changes_while_another_thread_learns_loses_no_sample(kind, teach):
    model, samples = kind(), growing(kind, 4) * 25
    thread = threading.Thread(target=teach, args=(model, samples))
    thread.start()
    while thread.is_alive():
        model.max_classes += teach is not learn_by_merging  # merging needs equal settings
    assert sum(model.class_counts.values()) == len(samples)


@every_kind
@pytest.mark.parametrize("density", [0.3, pytest.param(3, marks=pytest.mark.slow)])
def test_a_save_in_the_middle_of_a_change_is_whole(kind, density):
    for name, original, change, xs in changes(kind):
        allowed, data = outcomes(original, change, xs), original.to_bytes()
        for point in points(density):
            model, saved = streamnb.from_bytes(data), []
            with at_call(point, lambda model=model, saved=saved: saved.append(model.to_bytes())):
                change(model)
            assert agree(answers(model, xs), allowed[1]), (name, point)
            if not saved:
                break
            left = answers(streamnb.from_bytes(saved[0]), xs)
            if name in ("batch", "array"):  # a small one is saved up to some row
                assert sum(left[0].values()) in range(16, 21), (name, point)
            else:
                assert any(agree(left, whole) for whole in allowed), (name, point)


@every_kind
def test_real_signals_that_save_and_interrupt_a_long_stream(kind):
    """Long enough for evictions, and for the networks' reviews. Signals come until ten have."""
    model = kind() if kind in (streamnb.GaussianNB, ensemble_that_merges) else kind(max_tokens=100)
    samples = itertools.cycle(growing(kind, 400))
    saved = []

    def save_and_stop(*_):
        saved.append(model.to_bytes())
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGPROF, save_and_stop)  # SIGALRM belongs to the test's time limit
    gc.disable()  # a collection's callbacks would swallow the interrupt, and the stream has no end
    try:
        for turn in range(1, 11):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_PROF, 0.002 * turn)
                taught(model, samples)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
        gc.enable()
    totals = [sum(streamnb.from_bytes(data).class_counts.values()) for data in [*saved, model.to_bytes()]]
    assert totals == sorted(totals)
    assert totals[-2] == totals[-1] > 0


class Meddling(float):
    """A number that runs code while it is read."""

    def __new__(cls, action):
        number = super().__new__(cls, 1.0)
        number.action = action
        return number

    def __float__(self):
        self.action()
        return 1.0


@kinds_that_read_numbers
def test_input_that_shrinks_while_it_is_read(kind):
    model = taught(kind(), growing(kind, 4))

    def shrinking(container):
        values = [Meddling(container.clear), *(i + 0.5 for i in range(200))]
        container.extend(values) if isinstance(container, list) else container.update(enumerate(values))
        return container

    def shrinking_batch():
        rows, labels = [], ["c0"] * 50
        rows += [{"a": Meddling(lambda: (rows.clear(), labels.clear()))} for _ in range(50)]
        return rows, labels

    for call in [
        lambda: model.learn_one({"v": shrinking([])}, "c0"),
        lambda: model.predict_one({"v": [shrinking([])]}),
        lambda: model.learn_one(shrinking({}), "c0"),
        lambda: model.learn_many(*shrinking_batch()),
        lambda: model.predict_many(shrinking_batch()[0]),
    ]:
        with contextlib.suppress(streamnb.InvalidSample, RuntimeError):
            call()
    assert streamnb.from_bytes(model.to_bytes()).class_counts == model.class_counts


@kinds_that_read_numbers
def test_a_change_from_inside_a_call_is_refused(kind):
    samples = growing(kind, 4)
    model = taught(kind(), samples)
    before = model.to_bytes()
    for meddle in [
        lambda: model.learn_one(*samples[0]),
        lambda: model.learn_many(np.ones((2, 2)), ["x", "y"]),
        lambda: model.rename_class("c0", "x"),
        lambda: setattr(model, "max_classes", 2000),
    ]:
        with pytest.raises(RuntimeError, match="already inside a call"):
            model.learn_one({"a": Meddling(meddle)}, "c0")
    assert model.to_bytes() == before


def forked(check):
    if child := os.fork():
        return child
    try:
        check()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(1)


def status_of_a_fork_within(learn, go_on, inside, resume):
    """Forks while another thread has set `inside` and waits for `resume`."""
    thread = threading.Thread(target=learn)
    thread.start()
    assert inside.wait(20)
    child = forked(go_on)
    resume.set()
    thread.join()
    return exit_status(child)


def exit_status(child, seconds=20):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return status
        time.sleep(0.002)
    os.kill(child, signal.SIGKILL)
    return os.waitpid(child, 0)[1]


@every_kind
@pytest.mark.parametrize("point", [0, 3, 9])
def test_a_child_forked_while_another_thread_learns_goes_on(kind, point):
    model, (sample,) = taught(kind(), growing(kind, 16)), growing(kind, 1, first=16)
    inside, resume = threading.Event(), threading.Event()

    def learn():
        with at_call(point, lambda: (inside.set(), resume.wait(20))):
            model.learn_one(*sample)

    def go_on():
        model.learn_one(sample[0], model.predict_one(sample[0]))
        assert sum(streamnb.from_bytes(model.to_bytes()).class_counts.values()) in (17, 18)

    assert status_of_a_fork_within(learn, go_on, inside, resume) == 0
    assert sum(model.class_counts.values()) == 17


def test_a_child_forked_while_an_answered_event_is_learnt_reads_its_own_samples():
    model = taught(streamnb.NaiveBayes(half_life=10), [({"old": 1.0}, "p", 1, 1)])
    served, event = _hosting.ServedModel(model), {"theirs": 1.0}
    inside, resume = threading.Event(), threading.Event()

    def learn():
        served.answer(event)
        served.teacher().learn_answered(event, "p", Meddling(lambda: (inside.set(), resume.wait(20))))

    def go_on():
        model.unlearn_one({"old": 1.0}, "p", t=1)
        assert not model.classes_

    assert status_of_a_fork_within(learn, go_on, inside, resume) == 0
