"""Free text as a kind of column."""

import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.data import words
from glassnet.model.problem import pose

LANGUAGES = {
    "English": (
        "excellent",
        "terrible",
        ["the", "box", "was", "and", "it", "I", "got", "soup", "tea", "very", "this", "of", "my", "order", "came"],
        " ",
    ),
    "Korean": (
        "맛있어요",
        "별로예요",
        ["배송", "포장", "상품", "가격", "정말", "너무", "오늘", "주문", "다시", "그냥", "조금", "제품"],
        " ",
    ),
    "Chinese": ("好吃", "太差", ["快递", "包装", "商品", "价格", "真的", "今天", "订单", "再次", "一般", "东西"], ""),
    "tags": ("sale", "damaged", ["red", "blue", "small", "large", "new", "used", "local", "import"], "|"),
}


def reviews(language, rows=500, seed=0):
    good, bad, filler, space = LANGUAGES[language]
    random = np.random.default_rng(seed)
    liked = random.random(rows) < 0.5
    return [space.join(random.permutation([good if each else bad, *random.choice(filler, 6)])) for each in liked], liked


@pytest.fixture(scope="module")
def model():
    texts, liked = reviews("English")
    texts[3] += " Zebulon Zebulon"
    texts[4:6] = None, "!!"
    texts[6:8] = ["Café 맛있어요 好吃 😀"] * 2
    return gn.Classifier(members=2, random_state=0).fit({"review": texts}, liked)


@pytest.mark.parametrize("language", LANGUAGES)
def test_words_are_used_in_any_script(language):
    (texts, liked), (new, truth) = reviews(language), reviews(language, seed=1)
    model = gn.Classifier(members=2, random_state=0).fit({"review": texts}, liked)
    assert model.columns_ == {"review": "text"} and model.score({"review": new}, truth) > 0.97


def test_a_form_of_a_word_that_training_never_met_is_known_by_its_pieces(model):
    assert model.predict({"review": ["EXCELLENTLY", "terribly", "Excéllent!"]}).tolist() == [True, False, True]


@pytest.mark.parametrize(
    "form", ["SKU-{:05}", "user{}@example.org", "https://example.org/shop/item/{}", "AB {} ZX", "10.0.{}.1"]
)
def test_codes_and_addresses_stay_identifiers(form):
    x = {"c": [form.format(n * 7) for n in range(200)], "a": np.random.default_rng(0).normal(size=200)}
    assert pose(x, x["a"], "regress").roles.kinds["c"] == "ignored"
    assert pose(x, x["a"], "regress", text="c").roles.kinds["c"] == "text"


def test_the_file_holds_no_word_of_one_row_and_loads_the_same(model, tmp_path):
    model.save(tmp_path / "m")
    stored = (tmp_path / "m").read_bytes().lower()
    assert b"excellent" in stored and b"zebulon" not in stored
    new = {"review": reviews("English", 20, seed=2)[0]}
    np.testing.assert_array_equal(gn.load(tmp_path / "m").predict_proba(new), model.predict_proba(new))


def test_words_that_say_nothing_are_not_kept():
    texts, _ = reviews("English")
    model = gn.Regressor(members=1, epochs=1, random_state=0).fit(
        {"review": texts}, np.random.default_rng(1).normal(size=500)
    )
    assert model.model_.encoding.columns["review"].words == []
    assert np.isfinite(model.predict({"review": ["tea", None]})).all()


def test_explanations_and_the_report_show_which_words_matter(tmp_path):
    texts, liked = reviews("English")
    texts[::3] = [
        text.replace("excellent", "tea").replace("terrible", "tea") for text in texts[::3]
    ]  # Some say nothing.
    model = gn.Classifier(members=2, random_state=0).fit({"review": texts}, liked)
    texts, liked = reviews("English", 60, seed=3)
    found = model.explain({"review": ["The soup was terrible.", *texts]}, 0, label=True)
    assert next(iter(found.words["review"])) == "terrible" and found.words["review"]["terrible"] < -0.2
    assert '"terrible" (-' in repr(found) and found.cells == {"review": "The soup was terrible."}
    page = model.report({"review": texts}, liked, tmp_path / "r.html").path.read_text()
    assert "Which words of review matter" in page and ">excellent<" in page


@pytest.fixture(scope="module")
def session(model, tmp_path_factory):
    model.to_onnx(path := tmp_path_factory.mktemp("onnx") / "m.onnx")
    return pytest.importorskip("onnxruntime").InferenceSession(path)


PARTS = st.sampled_from(
    ["excellent", "Terribl", "tea", "É", "맛있", "好", "😀", " ", "  ", ".", "\n", "\uff41", "x" * 45, "7", "NA", "?"]
    + [unicodedata.normalize("NFD", each) for each in ("Café", "맛있어요", "많", "ệ", "ぱ")]
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(PARTS, max_size=8).map("".join), max_size=5))
def test_onnx_agrees_from_raw_strings(model, session, texts):
    got = session.run(None, {"review": np.array(texts, object)})[1]
    np.testing.assert_allclose(
        got, model.predict_proba(pl.DataFrame({"review": texts}, {"review": pl.String})), atol=1e-5
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("ab c.", max_size=12), min_size=1, max_size=4))
def test_words_are_found_as_splitting_finds_them(texts):
    stream = words.stream_of(texts, words.letter_codes())[0]
    found, expected = words.find_words(stream), " ".join(texts).replace(".", " ").split()
    assert [
        words.as_letters(stream[start:end]) for start, end in zip(found.starts, found.ends, strict=True)
    ] == expected
    assert (
        len({*zip(found.digests.tolist(), expected, strict=True)}) == len({*expected}) == len({*found.digests.tolist()})
    )


def test_repeated_titles_export_as_words_and_as_categories(tmp_path):
    random = np.random.default_rng(0)
    ranks, jobs = (
        ["junior", "senior", "chief", "lead", "trainee", "acting", "deputy"],
        [f"{a}{b}ist" for a in "bcdf" for b in "aeio"],
    )
    rank, job = random.integers(7, size=900), random.integers(16, size=900)
    x = {"title": [f"{ranks[a]} {jobs[b]}" for a, b in zip(rank, job, strict=True)]}
    model = gn.Regressor(members=2, random_state=0).fit(x, rank + job / 3)
    model.to_onnx(tmp_path / "m.onnx")
    new = np.array([*x["title"][:5], "CHIEF cook", ""], object)
    got = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "m.onnx").run(None, {"title": new})[0]
    assert model.model_.encoding.columns["title"].whole is not None
    np.testing.assert_allclose(got, model.predict({"title": new}), atol=1e-4)


@pytest.mark.parametrize("trained_as", ["NFC", "NFD"])
@pytest.mark.parametrize(("good", "bad"), [("맛있어요", "별로예요"), ("tuyệt", "tuyết tệ"), ("мой", "мои")])
def test_composed_and_decomposed_letters_are_the_same_words(good, bad, trained_as, tmp_path):
    texts, liked = reviews("tags", 200)
    texts = [unicodedata.normalize(trained_as, text.replace("sale", good).replace("damaged", bad)) for text in texts]
    model = gn.Classifier(members=1, epochs=30, random_state=0).fit({"review": texts}, liked)
    model.to_onnx(tmp_path / "m.onnx")
    session, expected = (
        pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "m.onnx"),
        model.predict_proba({"review": texts}),
    )
    assert np.mean(expected.argmax(axis=1) == liked) > 0.95
    for form in ("NFC", "NFD"):
        new = {"review": np.array([unicodedata.normalize(form, text) for text in texts], object)}
        np.testing.assert_array_equal(model.predict_proba(new), expected)
        np.testing.assert_allclose(session.run(None, new)[1], expected, atol=1e-5)


def test_a_missing_mark_is_no_word_on_any_route(glassnet):
    texts, liked = reviews("English", 300)
    texts[::10], texts[1::10] = ["not given"] * 30, ["N/A"] * 30
    pl.DataFrame({"review": texts, "y": np.where(np.arange(300) % 10 < 2, 5.5, liked)}).write_csv("t.csv")
    glassnet("train", "t.csv", "--target", "y", "--missing", "not given", "--out", "m", "--members", 1)
    glassnet("export", "m")
    new = np.array(["", "not given", "N/A", "None"], object)
    np.testing.assert_allclose(gn.load("m").predict({"review": new}), 5.5, atol=0.3)
    np.testing.assert_allclose(
        pytest.importorskip("onnxruntime").InferenceSession("m.onnx").run(None, {"review": new})[0], 5.5, atol=0.3
    )
    np.testing.assert_allclose(glassnet("predict", "m", "t.csv").table["prediction"][:2].cast(float), 5.5, atol=0.3)


def test_cells_that_mostly_repeat_keep_no_word_of_one_row_either(tmp_path):
    titles = ["head cook", "night porter"] * 30 + ["cook to Zebulon"]
    gn.Regressor(members=1, epochs=1, text="title").fit({"title": titles}, np.arange(61) % 2).save(tmp_path / "m")
    stored = (tmp_path / "m").read_bytes().lower()
    assert b"night porter" in stored and b"zebulon" not in stored


def test_a_weight_does_not_pass_one_row_off_as_two():
    x = {"review": ["good zebulon", "bad zebra", *["good lobe", "bad nuzzle"] * 6]}
    model = gn.Regressor(members=1, epochs=1, text="review", random_state=0).fit(x, np.arange(14) % 2, [2] * 14)
    assert sorted(model.model_.encoding.columns["review"].words) == ["bad", "good", "lobe", "nuzzle"]
