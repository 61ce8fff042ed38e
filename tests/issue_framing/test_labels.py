"""Labels as annotation tools export them, and as `predict` writes them."""

from issue_framing.data.labels import labels_in


def test_predictions_are_read_back_with_any_number_of_labels():
    cells = ["A; B", "Cost; benefit", "A; Cost; benefit; B", "A|B, C", ""]
    expected = [("A", "B"), ("Cost; benefit",), ("A", "Cost; benefit", "B"), ("A|B, C",), ()]
    assert labels_in("prediction", cells, header=["text", "p_A", "p_Cost; benefit"]) == expected
    assert labels_in("prediction", cells, ["Cost; benefit"]) == expected
