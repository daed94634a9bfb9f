"""What a learner does, in headless Chromium, and in Firefox for the main things."""

import numpy as np
import polars as pl
import pytest
from playground.browsing import choose, click, expect, in_both_browsers, press, printed_by, read, settle, train_to

import glassnet as gn
from glassnet.cli import main
from glassnet.playground import shapes


@in_both_browsers
def test_solve_the_spiral_and_take_the_script_home(page):
    assert read(page, "#test-score")[0] < 70
    train_to(page, 400)
    assert read(page, "#test-score")[0] >= 97
    assert "Nothing wrong" in page.inner_text("#findings")
    assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [1280, 720]

    click(page, "#script")
    lines = printed_by(page.inner_text("#dialog-text")).splitlines()
    assert [float(line.split()[-1]) for line in lines] == pytest.approx(read(page, "#train-loss, #test-loss"), abs=6e-5)


def test_the_downloaded_script_prints_the_score_on_screen(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    train_to(page, 60)
    click(page, "#script")
    with page.expect_download() as download:
        page.click("#save-text")
    script = download.value.path().read_text(encoding="utf-8")
    assert download.value.suggested_filename == "train_spiral.py"
    assert f"test accuracy {page.inner_text('#test-score')}," in printed_by(script)
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == script


def test_upload_a_korean_table_and_predict_with_the_downloaded_model(page, korean_file, tmp_path):
    page.set_input_files("#file", korean_file)
    page.wait_for_selector("#map-title:text('펭귄.csv')")
    choose(page, target="종", across="날개 길이", up="섬")
    expect(page.locator("#class-key")).to_contain_text("아델리")
    assert [page.input_value("#across"), page.input_value("#up")] == ["날개 길이", "섬"]
    train_to(page, 40)

    with page.expect_download() as download:
        page.click("#model")
    assert download.value.suggested_filename == "펭귄.glassnet"
    download.value.save_as(tmp_path / "model.glassnet")
    with pytest.raises(SystemExit) as exit:
        main(["predict", str(tmp_path / "model.glassnet"), str(korean_file), "--out", str(tmp_path / "out.csv")])
    assert exit.value.code == 0
    predicted = pl.read_csv(tmp_path / "out.csv")
    train, test = read(page, "#train-score, #test-score")
    assert test > 90
    assert 100 * (predicted["prediction"] == predicted["종"]).mean() == pytest.approx(
        0.75 * train + 0.25 * test, abs=0.1
    )


@in_both_browsers
def test_step_through_a_batch_by_keyboard_with_the_numbers_of_net_trace(page):
    x, y = shapes.spiral()
    train = np.arange(len(x)) % 4 != 3
    layers = [gn.Standardize(), *[gn.Dense(8), gn.Tanh(), gn.Dropout(0)] * 2, gn.Dense(2)]
    net = gn.Network(layers, gn.SoftmaxCrossEntropy())
    training = net.training(x[train], y[train], gn.Adam(0.01))

    press(page, "s")
    row = int(page.input_value("#any-row")) - 1
    trace = net.trace(x[[row]], y[[row]])
    last_column = {
        "Start with one row": trace.outputs[0],
        "Layer 1: Tanh": trace.outputs[2],
        "Layer 2: Tanh": trace.outputs[5],
        "Scores become probabilities": trace.predictions,
        "Each output's part in the loss": trace.gradients[7],
        "Layer 2: back through Tanh": trace.gradients[4],
        "Layer 1: back through Tanh": trace.gradients[1],
    }
    while (title := page.inner_text("#stage-title")) != "Move every weight":
        layer, source, unit = (int(page.input_value(f"#probe-{part}")) for part in ("layer", "source", "unit"))
        gradient = trace.parameter_gradients[f"{1 + 3 * layer}.weight"][source, unit]
        assert read(page, "#backprop, #numerical") == pytest.approx([gradient] * 2, abs=2e-6)
        if title in last_column:
            assert read(page, "#worked tbody td:last-child") == pytest.approx(last_column.pop(title)[0], abs=1e-4)
        elif title.endswith("weighted sums"):
            assert read(page, "#worked tfoot td") == pytest.approx([trace.outputs[1 + 3 * layer][0, unit]], abs=1e-4)
        elif title.endswith("each weight's gradient"):
            shown = page.evaluate("[...document.querySelectorAll('#matrix td')].map((cell) => +cell.title)")[:16]
            assert shown == pytest.approx(trace.parameter_gradients[f"{1 + 3 * layer}.weight"].flat[:16], abs=1e-6)
        elif title == "How wrong was it?":
            assert read(page, "#worked tfoot td") == pytest.approx([trace.loss], abs=1e-4)
        press(page, "ArrowRight")
    assert not last_column

    source, unit = (int(page.input_value(f"#probe-{part}")) for part in ("source", "unit"))
    promised = read(page, "#worked tbody tr:last-child td:last-child")
    training.advance(1)
    assert promised == pytest.approx([net.parameters["1.weight"][source, unit]], abs=2e-6)
    press(page, "ArrowRight", "s")
    assert page.inner_text("#batches") == "+ 1 of 10 batches"
    assert read(page, "#train-loss") == pytest.approx([net.loss(x[train], y[train])], abs=1e-4)


def test_click_a_weight_of_the_gradient_lesson(page):
    click(page, "#lesson-gradient")
    click(page, "#watch")
    box = page.locator("#network").bounding_box()
    for height in range(20, int(box["height"]), 6):  # Down the middle of the diagram, until the pointer is on w12.
        page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + height)
        page.evaluate("new Promise(requestAnimationFrame)")
        if page.locator("#tip").is_visible() and page.inner_text("#tip").startswith("x1 → B"):
            break
    page.mouse.down()
    page.mouse.up()
    settle(page)
    assert read(page, "#backprop, #numerical") == [0.497747, 0.497747]
    expect(page.locator("#advice")).to_contain_text("should go down")


@in_both_browsers
def test_compare_two_optimisers(page):
    choose(page, optimizer="SGD")
    train_to(page, 30)
    (pinned,) = read(page, "#test-loss")
    click(page, "#pin")
    choose(page, optimizer="AdaGrad")
    assert page.inner_text("#epochs") == "0"  # After pinning, even a live setting starts the next run.
    train_to(page, 30)
    assert f"SGD · test {pinned:.4f} at epoch 30" in page.inner_text("#pins")
    assert read(page, "#test-loss") != [pinned]


def test_settings_change_while_it_plays(page):
    click(page, "#more-layers")
    click(page, "[aria-label='More units in layer 3']")
    assert page.get_by_label("Units in layer 3", exact=True).input_value() == "9"
    click(page, "#play")
    page.wait_for_selector("#epochs:text-matches('^\\\\d{2,}')")
    choose(page, rate=0.003, dropout=0.2, optimizer="RMSProp")
    expect(page.locator("#play")).to_have_text("Pause")
    click(page, "#script")
    expect(page.locator("#dialog-text")).to_contain_text("training.optimizer = gn.RMSProp(0.003)")


@in_both_browsers
def test_draw_by_pointer_and_by_keyboard(page):
    choose(page, source="drawn")
    click(page, "#pens button:last-child")
    page.wait_for_selector("#play:disabled")
    for x in (100, 120, 140):
        click(page, "#map", position={"x": x, "y": 100})
    page.click("[aria-label='Draw class B']")
    page.focus("#map")
    press(page, *["ArrowDown"] * 6, "Enter", "ArrowRight", "Enter")
    assert page.inner_text("#counts") == "4 training, 1 test row"
    train_to(page, 100)
    assert read(page, "#train-score, #test-score") == [100, 100]


def test_a_bad_file_and_a_diverging_run_leave_the_page_usable(page):
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(drop, ["<b>empty.csv", ""])
    page.wait_for_selector("#problem:has-text('<b>empty.csv')")

    page.evaluate(drop, ["tags.csv", "<i>x</i>,<img src=x>\n" + "".join(f"{n / 7},{n * n / 3}\n" for n in range(40))])
    page.wait_for_selector("#map-title:text('tags.csv')")
    expect(page.locator("#problem")).to_be_hidden()
    assert page.input_value("#target") == "<img src=x>"

    choose(page, activation="LeakyReLU", optimizer="SGD", rate=100)
    train_to(page, 50)
    expect(page.locator("#problem")).to_contain_text("Try a lower rate than 100")
    choose(page, rate=0.03)
    train_to(page, 50)
    assert read(page, "#train-score")[0] > 0.9
