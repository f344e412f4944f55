"""`evaluate` on a stream, against sums by hand and plain loops."""

import io
import itertools

import numpy as np
import pytest
from hand_models import cut_at, model_of
from hand_streams import device_log, remembering_stream, threshold_stream
from matplotlib.colors import to_hex

from fewbits import evaluate
from fewbits.model import NumericQuantizer
from fewbits.report import timeline

pytestmark = pytest.mark.filterwarnings("error")


def bits(text):
    return np.array([*map(int, text)])


def readings(codes):
    return {"x": bits(codes) - 0.5}


def test_figures_by_hand():
    truth = "000111101110"
    codes = "000001111110"  # two rows late; a change missed; two that are followed at once
    found = evaluate(threshold_stream(heartbeat=4), readings(codes), bits(truth))
    assert found.confusion.tolist() == [[4, 1], [2, 5]]
    assert found.sensor_messages == {"x": 5 / 12}  # rows 0, 5 and 11, and heartbeats at 4 and 9
    assert (found.changes, found.missed, found.delay) == (4, 1 / 4, 2 / 3)
    assert "messages=0.4167, delay=0.6667, missed=0.25, positive=1, is_exact=True" in repr(found)
    assert evaluate(threshold_stream(), readings(codes), bits(truth), positive=0).detection == 4 / 5


def test_a_new_group_is_no_change_and_ends_the_wait():
    X, y = readings("000111"), bits("001111")
    whole, split = (evaluate(threshold_stream(), X, y, groups=g) for g in (None, [*"aaabbb"]))
    assert (whole.changes, whole.delay, whole.missed) == (1, 1, 0)
    assert (split.changes, split.missed) == (1, 1)
    assert np.isnan(split.delay)
    steady = evaluate(threshold_stream(), X, y, groups=[*"aabbbb"])
    assert (steady.changes, steady.messages) == (0, 3 / 6)
    assert np.isnan(steady.missed)


@pytest.mark.parametrize("classes", [("off", "on"), ("off", "on", "other")])
def test_devices_that_take_turns_match_a_loop(classes):
    model, log = remembering_stream(classes), device_log()
    weights = np.random.default_rng(0).integers(3, size=len(log))
    wrong = sent = changes = 0
    waits = []
    for _, own in log.with_columns(weight=weights).group_by("device"):
        truth, decided = own["label"].to_list(), model.predict(own)
        wrong += own["weight"].to_numpy() @ (decided != truth)
        sent += (model.start().send(model.transform(own)) >= 0).sum()
        since = None
        for row, label in enumerate(truth):
            if row and label != truth[row - 1]:
                changes, since = changes + 1, row
            if since is not None and decided[row] == label:
                waits.append(row - since)
                since = None
    found = evaluate(model, log, log["label"], weights, groups=log["device"])
    assert 0 < len(waits) < changes == found.changes
    assert (found.error, found.messages) == pytest.approx((wrong / weights.sum(), sent / len(log)))
    assert (found.delay, found.missed) == pytest.approx((np.mean(waits), 1 - len(waits) / changes))


@pytest.mark.parametrize(("dropout", "flip"), [(0.3, 0.0), (0.0, 0.2), (0.3, 0.2)])
def test_a_noisy_link_gives_the_mean_over_every_way_of_arriving(dropout, flip):
    model, truth = threshold_stream(heartbeat=3), "1111100011"
    messages = {0: 1, 3: 1, 5: 0, 8: 1}
    chances = {"right": (1 - dropout) * (1 - flip), "flip": (1 - dropout) * flip, "lost": dropout}
    error = followed = waited = 0.0
    for way in itertools.product(chances, repeat=len(messages)):
        fates, held, right = dict(zip(messages, way, strict=True)), 0, []
        for row, label in enumerate(bits(truth)):
            if fates.get(row, "lost") != "lost":
                held = messages[row] ^ (fates[row] == "flip")
            right.append(held == label)
        chance = np.prod([chances[fate] for fate in way])
        error += chance * (1 - np.mean(right))
        for spell in (spell for spell in (right[5:8], right[8:]) if any(spell)):
            followed, waited = followed + chance, waited + chance * spell.index(True)
    X, y, groups = readings(truth * 500), bits(truth * 500), np.arange(5000) // 10
    found, again, other = (
        evaluate(model, X, y, groups=groups, dropout=dropout, flip=flip, random_state=seed)
        for seed in (0, 0, 1)
    )
    expected = error, 1 - followed / 2, waited / followed
    assert (found.error, found.missed, found.delay) == pytest.approx(expected, abs=0.008)
    assert (found.messages, found.changes, found.is_exact) == (0.4, 1000, False)
    assert found.confusion.sum() == pytest.approx(5000)
    assert found.error == again.error != other.error


def test_a_lost_message_leaves_the_old_code_until_the_heartbeat():
    truth = ("0" * 50 + "1" * 50) * 20
    silent, beating = (
        evaluate(threshold_stream(heartbeat=beat), readings(truth), bits(truth), dropout=0.2)
        for beat in (None, 5)
    )
    assert (silent.delay, silent.missed) == (0, pytest.approx(0.2 / 1.2, abs=0.02))
    assert (beating.delay, beating.missed) == pytest.approx((5 * 0.2 / 0.8, 0), abs=0.15)


def test_groups_make_no_difference_to_a_model_with_no_memory():
    found = evaluate(
        model_of(cut_at("x", 0), classes=(0, 1)), readings("01"), [0, 0], groups=[1, 2]
    )
    assert found.error == 0.5
    assert not hasattr(found, "messages")


def opacities(figure):
    return [image.get_array()[..., 3] for image in figure.axes[0].images]


def test_the_timeline_draws_each_row_where_it_belongs():
    found = evaluate(threshold_stream(), readings("0000110"), bits("0011111"))
    figure = found.plot(1, 7)
    truth, decision, codes = opacities(figure)
    assert truth[2::6].tolist() == [[1, 0, 0, 0, 0, 0], [0, 1, 1, 1, 1, 1]]
    assert (
        decision[2::6].tolist() == codes[::-1].tolist() == [[1, 1, 1, 0, 0, 1], [0, 0, 0, 1, 1, 0]]
    )
    bars = {to_hex(p.get_facecolor()): p.get_data() for p in figure.axes[0].patches}
    rows = [own.edges[:-1][own.values < own.baseline].tolist() for own in bars.values()]
    assert rows == [[2, 3, 6], [4, 6]]  # wrong, and sent
    with pytest.raises(ValueError, match="the log has 7 rows"):
        found.plot(7)


def test_one_row_shows_in_a_long_log():
    codes = "0" * 200_000 + "1" + "0" * 99_999
    decision = opacities(evaluate(threshold_stream(), readings(codes), [0] * len(codes)).plot())[1]
    assert decision.shape[1] <= 1000
    assert np.flatnonzero(decision[8] >= 0.2).tolist() == [200_000 * decision.shape[1] // 300_000]


def test_many_classes_and_names_that_look_like_formulas():
    classes = ("off", "on", *(f"$\\bad{k}$" for k in range(38)))
    log = device_log()
    labels = [*log["label"][:-5], *[classes[-1]] * 5]
    figure = evaluate(remembering_stream(classes), log, labels, dropout=0.3, draws=1).plot()
    figure.savefig(io.BytesIO(), format="png")
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert names[timeline._MOST_CLASSES - 2 :] == [classes[-1], "(the others)", "wrong", "a", "b"]
    assert "lost or garbled" in [text.get_text() for text in figure.axes[0].get_legend().texts]


def test_a_stream_with_no_sensor_in_use_sends_nothing():
    stream = threshold_stream().stream
    model = model_of(NumericQuantizer("x"), classes=(0, 1), kind="stream", stream=stream)
    found = evaluate(model, readings("01"), [0, 1])
    assert (found.messages, found.missed) == (0, 1)
    assert len(opacities(found.plot())) == 2
