"""One command's output as the next one's input."""

import pytest

SEVERAL = "text,gold,prediction,p_A,p_B\n" + "".join(
    f"post {number},{row}\n"
    for number, row in enumerate(["A,A,.9,.3", "B,B,.1,.6", "No frame,,.1,.1", "A,,.2,.1"] * 10)
)


@pytest.fixture
def save(tmp_path):
    def save(text, name="p.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.fixture(scope="module")
def model(cli, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chain")
    rows = [f"@bob the {x} {y},{x}\n" for x in ("tax", "police") for y in ("is", "a", "and", "of")]
    (folder / "t.csv").write_text("text,label\n" + "".join(rows))
    cli("issue-framing", "train", folder / "t.csv", "--profile", "sample", "--out", folder / "m")
    return folder / "m"


def test_placeholders_are_neither_drawn_nor_part_of_a_share(cli, save, tmp_path):
    posts = [f"post {n},{x},{x}\n" for n, x in enumerate("AABBB" * 8)] + ["[removed],,\n"] * 40
    file = save("text,prediction,gold\n" + "".join(posts))
    found = cli.json("issue-framing", "summarize", file, "--gold-column", "gold", "--out", tmp_path)
    assert found["groups"][0]["shares"] == pytest.approx({"A": 0.4, "B": 0.6})
    cli("issue-framing", "sample", file, "--size", 40, "--out", tmp_path / "sheet.csv")
    assert "[removed]" not in (tmp_path / "sheet.csv").read_text()


def test_a_multi_label_models_empty_prediction_is_an_answer(cli, save):
    file = save(SEVERAL)
    assert (
        cli.json("issue-framing", "score", "--gold", file, "--predictions", file)["micro_f"] == 0.75
    )
    found = cli.json(
        "issue-framing", "agreement", file, "--column", "gold", "--column", "prediction"
    )
    assert (found["sentences"], found["kappa"]) == (40, pytest.approx((12 - 5) / (16 - 5)))


def test_a_frame_may_be_mapped_to_no_frame(cli, save, tmp_path):
    flags = ("--gold-column", "gold", "--map", "B=No frame", "--out", tmp_path)
    found = cli.json("issue-framing", "summarize", save(SEVERAL), *flags)
    assert found["groups"][0]["shares"] == pytest.approx({"A": 0.5})


def test_training_texts_are_known_again_after_a_csv(cli, model, tmp_path):
    file = tmp_path / "p.csv"
    cli("issue-framing", "predict", model, model.with_name("t.csv"), "--out", file)
    flags = ("--gold-column", "label", "--out", tmp_path)
    file.write_text(f"{file.read_text()}a new text,,tax,0.5,0.5,no\n")
    assert "trained on all 8 " in cli.error("issue-framing", "summarize", file, *flags)
    assert "trained on all " in cli.error("issue-framing", "evaluate", model, file, *flags[2:])


def test_an_uncertain_sheet_is_not_evaluated(cli, model, save, tmp_path):
    sheet = save("sample_key,text,gold\nuncertain-1-of-1-0-ab,the tax,tax\n")
    assert "--uncertain" in cli.error("issue-framing", "evaluate", model, sheet, "--out", tmp_path)


def test_arct_score_matches_rows_by_every_name_that_predict_takes(cli, save):
    gold = save("conclusion,warrant0,warrant1,label\nyes,a,b,0\nno,a,b,1\n", "gold.csv")
    chosen = save("conclusion,warrant0,warrant1,prediction\nno,a,b,1\nyes,a,b,0\n")
    assert cli.json("arct", "score", "--gold", gold, "--predictions", chosen)["accuracy"] == 1


@pytest.mark.parametrize(("last", "lengthened"), [("evidence", True), ("note", False)])
def test_only_a_codebooks_frame_may_be_shortened(cli, save, tmp_path, last, lengthened):
    file = save(f"gold,prediction,{last}\nCrime,Crime and law,x\nTax,Tax,y\n")
    command = ("issue-framing", "summarize", file, "--gold-column", "gold", "--out", tmp_path)
    assert cli.json(*command)["overall"]["shares"]["Crime and law"] == 0.5 * lengthened
    for renaming in ("Crime=Crime and law", "Crime and law=Crime"):
        shares = cli.json(*command, "--map", renaming)["overall"]["shares"]
        assert shares == {renaming.partition("=")[2]: 0.5, "Tax": 0.5}
    scores = cli.json("issue-framing", "score", "--gold", file, "--predictions", file)
    assert scores["micro_f"] == (1 if lengthened else 0.5)
