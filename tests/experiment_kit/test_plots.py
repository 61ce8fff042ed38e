"""Learning curves and confusion matrices, with labels of the kinds that users have."""

from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure

from experiment_kit.report import curves
from experiment_kit.user_files.plots import plot_confusion
from tests.made_up_records import results_of

TASK = r"$5 \frac{ $tax.csv"
OLD = {"kept_epoch": 1, "history": [{"loss": 0.9, "dev_micro_f": 0.3}]}
NEW = {
    "kept_epoch": 2,
    "history": [
        {"loss": 1, "dev_micro_f": f, "task_losses": {TASK: a, "domain": b}, "domain_accuracy": c}
        for f, a, b, c in ((0.3, 1.5, None, None), (0.4, 1.2, 0.7, 0.55))
    ],
}


@pytest.fixture
def saved(monkeypatch):
    """The figures that are saved during the test."""
    figures, save = [], Figure.savefig

    def save_and_keep(figure, *arguments, **options):
        save(figure, *arguments, **options)
        figures.append(figure)

    monkeypatch.setattr(Figure, "savefig", save_and_keep)
    return figures


def test_the_curves_show_each_tasks_loss_and_the_adversarys_accuracy(saved, tmp_path):
    assert curves.draw(tmp_path, results_of({"a": [NEW]})["a"], [], "") == [tmp_path / "curves.png"]
    drawn = {" ".join(x.get_ylabel().split()): x.lines[0].get_ydata() for x in saved[0].axes}
    expected = {
        r"Training loss: $5 \frac{ $tax.csv": [1.5, 1.2],
        "Training loss: domain": [np.nan, 0.7],
        "The adversary's own accuracy": [np.nan, 0.55],
        "Dev micro-F": [0.3, 0.4],
    }
    np.testing.assert_equal(drawn, expected)
    assert saved[0].axes[0].lines[1].get_xydata().tolist() == [[2, 0.7]]


def test_old_records_keep_their_one_loss():
    assert curves.measures_of(OLD["history"][0]) == {"Training loss": 0.9, "Dev micro-F": 0.3}


def test_long_labels_stay_apart_and_on_the_page(saved, tmp_path):
    words = "costs between $5 and $10 of a rather long kind " * 3
    labels = [f"{words}{x}" for x in "ABC"] + [r"$\bad$"]
    plot_confusion(np.eye(4, dtype=int), labels, tmp_path / "plot.png")
    (axes,) = saved[0].axes
    saved[0].draw_without_rendering()  # Saving left the texts placed for another resolution.
    assert len({text.get_text() for text in axes.get_yticklabels()}) == 4
    for texts in (axes.get_xticklabels(), axes.get_yticklabels()):
        boxes = [text.get_window_extent() for text in texts]
        assert not any(first.overlaps(second) for first, second in pairwise(boxes))
        assert min(min(box.x0, box.y0) for box in boxes) >= 0


def test_of_very_many_labels_the_commonest_are_shown_with_their_true_shares(saved, tmp_path):
    counts = np.diag(range(300))
    counts[:, 0] = range(300)
    plot_confusion(counts, list(map(str, range(300))), tmp_path / "plot.png")
    (axes,) = saved[0].axes
    assert [text.get_text() for text in axes.get_yticklabels()] == list(map(str, range(260, 300)))
    assert "40 commonest of 300 labels" in axes.get_title()
    np.testing.assert_array_equal(axes.images[0].get_array(), np.eye(40) / 2)
