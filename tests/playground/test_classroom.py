"""What a teacher and a class do, in a browser."""

import pytest
from playground.browsing import (
    choose,
    click,
    expect,
    in_both_browsers,
    play,
    press,
    read,
    serving,
    settle,
    texts,
    train_to,
)

RESULTS = "#epochs, #train-loss, #test-loss, #test-score, #counts, #pins"


def results(page):
    return texts(page, RESULTS)


def in_view(page, selector):
    return page.eval_on_selector(
        selector,
        """(element) => {
            const { left, top, right, bottom, width, height } = element.getBoundingClientRect();
            const onTop = element.contains(document.elementFromPoint(left + width / 2, bottom - 2));
            return onTop && width > 0 && left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
        }""",
    )


def open_table(page, text, name="mine.csv"):
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})


UNTIL_THE_ADDRESS_IS_SLOW = """(async () => {
  for (let turn = 0; turn < 500 && !location.hash.includes("speed=slow"); turn++) {
    await new Promise((done) => setTimeout(done, 20));
  }
})()"""


@in_both_browsers
def test_all_comes_back_after_a_reload_or_going_back(page):
    choose(page, source="drawn")
    click(page, "#map", position={"x": 150, "y": 100})
    train_to(page, 20)
    click(page, "#pin")
    choose(page, rate=0.03)
    train_to(page, 30)
    choose(page, speed="slow")
    before = results(page)
    page.evaluate(UNTIL_THE_ADDRESS_IS_SLOW)
    page.reload()
    settle(page)
    assert results(page) == before
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[aria-busy=false]:not(.ended) #pins li")
    assert (results(page), page.input_value("#speed")) == (before, "slow")


@in_both_browsers
def test_a_link_gives_a_student_the_teachers_run(page):
    choose(page, source="circles", rows=100, activation="ReLU")
    page.fill("#seed", "5")
    train_to(page, 20)
    page.click("#share")
    link = page.inner_text("#dialog-text")
    page.wait_for_selector("#dialog[open]")
    student = page.context.new_page()
    student.goto(link)
    settle(student)
    assert student.inner_text("#epochs") == "0"
    play(student)
    assert results(student) == results(page)

    student.evaluate("location.hash = 'hidden=4000'")
    student.wait_for_selector("#problem:not([hidden])")
    assert "This link cannot be used" in student.inner_text("#problem")
    student.close()


def test_the_page_outlives_its_server_and_asks_for_its_file(browser):
    table = "size,label\n" + "".join(f"{n * 7 % 40}.5,{'ab'[n % 3 % 2]}\n" for n in range(40))
    with browser.new_page() as page:
        page.set_default_timeout(120_000)
        with serving() as address:
            page.goto(f"http://{address}/")
            settle(page)
            open_table(page, table)
            page.wait_for_selector("#map-title:text('mine.csv')")
            train_to(page, 10)
            before = results(page)
        page.wait_for_selector("#problem:has-text('has stopped')")
        with serving(int(address.partition(":")[2])):
            page.wait_for_selector("#awaited:has-text('mine.csv')")
            open_table(page, table)
            page.wait_for_selector("body[aria-busy=false] #map-title:text('mine.csv')")
            assert results(page) == before
            expect(page.locator("#problem")).to_be_hidden()
            expect(page.locator("#awaited")).to_be_hidden()


@in_both_browsers
def test_each_preset_shows_its_finding_and_the_button_mends_it(page):
    for preset, words in [
        ("overfitting", "overfitting"),
        ("dead", "dead"),
        ("vanishing", "gradient fades"),
        ("rate", "diverging"),
    ]:
        click(page, f"#lesson-{preset}")
        assert page.inner_text("#watch-for").startswith("Watch")
        play(page)
        assert words in page.inner_text("#findings h3")
        assert read(page, "#test-score")[0] < 60
        click(page, "#findings button")
        page.wait_for_selector("#play:not(.playing)")
        assert read(page, "#test-score")[0] > 90
    for preset in ("batch_norm", "digits"):
        click(page, f"#lesson-{preset}")
        play(page)
        assert read(page, "#test-score")[0] > 80
        assert texts(page, "#findings h3") == ["Nothing wrong found."]


def test_findings_at_40_points_and_at_rate_100(page):
    choose(page, rows=40)
    train_to(page, 1000)
    assert read(page, "#train-score") == [100]
    expect(page.locator("#findings h3")).to_contain_text("overfitting")
    choose(page, rows=400, rate=100)
    train_to(page, 50)
    assert "diverging" in page.locator("#findings h3").first.inner_text()
    expect(page.locator("#findings")).to_contain_text("Lower the rate")


def test_a_confidently_classified_rows_numbers_agree(page):
    click(page, "#lesson-iris")
    play(page)
    press(page, "s")
    page.fill("#any-row", "1")
    press(page, "Enter")
    page.focus("#next")
    compared = 0
    while (title := page.inner_text("#stage-title")) != "Move every weight":
        assert page.inner_text("#backprop") == page.inner_text("#numerical")
        if title == "How wrong was it?":
            assert "log(1 \N{MINUS SIGN} " in page.inner_text("#formula")
        if title.endswith("each weight's gradient"):
            assert page.inner_text("#worked .chosen td:last-child") == page.inner_text("#backprop")
            compared += 1
        press(page, "ArrowRight")
    assert compared == 3


@in_both_browsers
def test_shortcuts_do_what_the_manual_says(page):
    click(page, "#lesson-spiral")
    press(page, "e", " ")
    assert page.inner_text("#play") == "Pause"
    press(page, " ")
    before = results(page)
    page.focus("#activation")
    press(page, "s")
    assert (page.input_value("#activation"), page.evaluate("document.body.dataset.mode")) == ("Tanh", "step")
    press(page, "s", "r")
    assert page.inner_text("#epochs") == "0"
    press(page, "Control+z")
    assert results(page) == before


def test_a_held_arrow_or_a_double_click_makes_one_update_at_most(page):
    press(page, "s")
    row = page.input_value("#any-row")
    for _ in range(25):
        page.keyboard.down("ArrowRight")
        settle(page)
    page.keyboard.up("ArrowRight")
    assert (page.inner_text("#next"), page.inner_text("#batches")) == ("Apply update", "")
    page.dblclick("#next", delay=80)
    settle(page)
    assert page.inner_text("#stage-title") == "What the update did"
    assert (page.inner_text("#batches"), page.input_value("#any-row")) == ("+ 1 of 10 batches", row)


def test_the_inspector_leaves_the_findings_in_view_and_gives_the_focus_back(page):
    click(page, "#inspect")
    train_to(page, 5)
    assert all(in_view(page, part) for part in ("#test-score", "#findings h3", "#backprop", "#curves", "#above"))
    page.focus("#probe-unit")
    press(page, "Escape")
    expect(page.locator("#probe-card")).to_be_hidden()
    expect(page.locator("#inspect")).to_be_focused()


@pytest.mark.parametrize("size", [(1280, 600), (1024, 768), (390, 664), (360, 640), (768, 1024), (844, 390)])
def test_play_and_its_result_are_in_view_together(page, size):
    click(page, "#lesson-overfitting")
    page.set_viewport_size({"width": size[0], "height": size[1]})
    play(page)
    parts = ["#play", "#epochs", "#map", "#curves", "#test-score", "#findings h3"]
    assert [part for part in parts if not in_view(page, part)] == []
    assert min(page.locator(part).bounding_box()["height"] for part in ("#map", "#curves")) > 70
    click(page, "#step")
    assert [part for part in ("#next", "#formula") if not in_view(page, part)] == []


def test_columns_and_the_readers_questions_are_settled_on_the_page(page):
    rows = "".join(
        f"{1 + n * 5 % 12:02}/{1 + n * 7 % 11:02}/{2020 + n % 3},{n % 7}.5,{'ab'[n % 2]}\n" for n in range(40)
    )
    open_table(page, f"day,size,label\n{rows}")
    click(page, "#problem button:has-text('month first')")
    expect(page.locator("#problem")).to_be_hidden()
    page.click("#notes")
    assert page.get_by_label("date order").input_value() == "mdy"
    click(page, "#used >> text=day")
    expect(page.locator("#columns")).to_contain_text("1 input")
    page.get_by_label("encoding").fill("no such")
    press(page, "Enter")
    assert in_view(page, "#problem-text")
    assert page.get_by_label("encoding").input_value() == ""


def test_many_or_long_class_names_stay_readable(page):
    open_table(page, "a,b,label\n" + "".join(f"{n % 19}.5,{n * 7 % 23}.5,class {n % 19}\n" for n in range(190)))
    page.wait_for_selector("#class-key:has-text('class 18')")
    assert in_view(page, "#class-key span:last-child")
    long = [f"customer_who_{what}_in_the_first_year" for what in ("stayed", "left")]
    shortened = page.evaluate("async (names) => (await import('./dom.js')).distinct(names)", long)
    assert shortened == ["stayed", "left"]


def test_an_error_goes_with_the_next_thing_that_works(page):
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new ArrayBuffer(101 * 2 ** 20)], "huge.csv"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    page.wait_for_selector("#problem:has-text('past the limit')")
    click(page, "#epoch")
    expect(page.locator("#problem")).to_be_hidden()
