import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect
from sklearn.base import clone
from sklearn.metrics import precision_recall_curve
from sklearn.pipeline import make_pipeline

import sk_eventdet as ed
from sk_eventdet.media import write_video
from sk_eventdet.plot import write_clip_report, write_report

MARKUP = "<img src=x onerror=document.title=1>"
PEAKS = {(2, 4): 0.9, (8, 10): 0.7, (14, 16): 0.3}
LISTED = "[...document.querySelectorAll('#events .card')].map(({card}) => [card.start, card.end])"


def make_timeline(peaks, seconds=20, label="fight"):
    scores = np.zeros(seconds * 10)
    for (start, end), score in peaks.items():
        scores[start * 10 : end * 10] = score
    ticks = np.arange(len(scores) + 1) / 10
    return pd.DataFrame({"start": ticks[:-1], "end": ticks[1:], "label": label, "score": scores})


def make_truth(*spans):
    return pd.DataFrame(spans, columns=["start", "end"]).assign(label="fight")


def read_data(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def move_slider(page, value):
    script = "(input, value) => { input.value = value; input.dispatchEvent(new Event('input')) }"
    page.get_by_role("slider").evaluate(script, value)


def wait_for_time(page, seconds):
    ready = "video.readyState > 1 && !video.seeking"
    page.wait_for_function(f"{ready} && Math.abs(video.currentTime - {seconds}) < 0.01")


@pytest.fixture(scope="module")
def detector(motion_model):
    return ed.SegmentDetector.from_classifier(motion_model, segmenter=ed.ShotSegmenter())


@pytest.fixture(scope="module")
def report(detector, footage, tmp_path_factory):
    """A report with one hit, one false alarm and two misses, moved along with its film."""
    folder = tmp_path_factory.mktemp("report")
    (folder / "made").mkdir()
    film = shutil.copy(footage.films[0], folder / "made" / "50% of #1?.mp4")
    timeline = make_timeline(PEAKS)[:180]
    timeline.loc[180] = [18, 20, "unscored", np.nan]
    truth = make_truth((2, 4), (14, 16), (11, 13))
    write_report(folder / "made" / "page.html", detector, [film], [timeline], truth=[truth])
    return (folder / "made").rename(folder / "moved") / "page.html"


def test_a_click_seeks_the_video(open_page, report):
    page = open_page(report)
    page.locator("#events .card").nth(1).click()
    wait_for_time(page, 8)
    expect(page.locator("#problem")).to_be_hidden()
    width = page.locator("#timeline").bounding_box()["width"]
    page.locator("#timeline").click(position={"x": (width + page.evaluate("LEFT")) / 2, "y": 30})
    assert page.evaluate("video.currentTime") == pytest.approx(10, abs=0.05)


def test_the_slider_gives_the_events_of_find_events(open_page, report, detector):
    page, lengths = open_page(report), []
    for threshold in (0.5, 0.8, 0.1, 1):
        move_slider(page, threshold)
        events = detector.find_events(make_timeline(PEAKS), threshold)[0]
        assert sorted(page.evaluate(LISTED)) == events[["start", "end"]].to_numpy().tolist()
        lengths.append(len(events))
    assert lengths == [2, 1, 3, 0]
    page.get_by_role("button", name="Reset").click()
    expect(page.locator("#count")).to_have_text("2 events")


def test_truth_adds_curves_misses_and_false_alarms(open_page, report):
    page = open_page(report)
    expect(page.locator("#sliders")).to_contain_text("Precision 50%, recall 33%, false alarms 200")
    expect(page.locator("#misses .card")).to_contain_text(["0:11.0", "0:14.0"])
    expect(page.locator("#alarms .card")).to_contain_text(["0:08.0"])
    expect(page.locator("#summary")).to_contain_text("2.00 s could not be scored")
    expect(page.locator("svg circle")).to_have_count(2)
    move_slider(page, 0.1)
    expect(page.locator("#sliders")).to_contain_text("Precision 67%, recall 67%")


def test_evidence_lies_over_the_video_and_can_be_hidden(open_page, report):
    page = open_page(report)
    page.locator("#events .card").first.click()
    expect(page.locator("#shares")).to_contain_text("intercept")
    page.locator("#jump").click()
    expect(page.locator("#overlay")).to_be_visible()
    assert page.locator("#overlay").bounding_box() == page.locator("#video").bounding_box()
    page.get_by_role("checkbox").uncheck()
    expect(page.locator("#overlay")).to_be_hidden()


def test_a_page_without_its_video_says_so_and_fits_a_phone(open_page, report, tmp_path):
    page = open_page(Path(shutil.copy(report, tmp_path)))
    page.set_viewport_size({"width": 340, "height": 700})
    expect(page.locator("#problem")).to_contain_text("cannot find or play")
    expect(page.locator("#poster")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_the_timeline_has_the_cuts_and_the_unscored_time(report, footage):
    (film,) = read_data(report)["videos"]
    assert_allclose(film["cuts"], footage.cuts[0], atol=0.041)
    assert film["unscored"] == [[18, 20]]


def test_evidence_crosses_no_cut(detector, footage, tmp_path):
    cut, timeline = footage.cuts[0][0], make_timeline({})
    timeline.loc[timeline["start"].between(cut - 0.5, cut + 0.7), "score"] = 0.9
    write_report(tmp_path / "a.html", detector, footage.films, timeline, threshold=0.1)
    start, end = read_data(tmp_path / "a.html")["cards"][0]["explained"]
    assert min(abs(start - cut), abs(end - cut)) < 0.05


def test_an_event_without_evidence_still_has_its_picture(footage, tmp_path):
    steps = ed.AudioDecoder(), ed.MFCC(), ed.MeanPooling(), ed.LinearSVM()
    sound = make_pipeline(*steps).fit(footage.clips[8:12], footage.labels[8:12])
    write_video(tmp_path / "mute.mp4", np.zeros((40, 32, 32), np.uint8), frame_rate=2)
    detector, timeline = ed.SegmentDetector.from_classifier(sound), make_timeline({(2, 4): 0.9})
    write_report(tmp_path / "a.html", detector, tmp_path / "mute.mp4", timeline)
    card = read_data(tmp_path / "a.html")["cards"][0]
    assert "lacks what the model reads" in card["note"]
    assert card["picture"].startswith("data:image/jpeg")


def test_markup_in_names_stays_text(open_page, motion_model, footage, tmp_path):
    label = f"</script><!--{MARKUP}"
    model = clone(motion_model).fit(footage.clips[8:12], ["calm", "calm", label, label])
    detector = ed.SegmentDetector.from_classifier(model)
    films = [
        shutil.copy(footage.films[0], tmp_path / f"{MARKUP}.mp4"),
        Path(footage.films[0]).read_bytes(),
    ]
    timelines = [make_timeline(PEAKS, label=label), make_timeline({(5, 7): 0.6}, label=label)]
    write_report(tmp_path / "a.html", detector, films, timelines, title=MARKUP, max_explained=1)

    page = open_page(tmp_path / "a.html")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#events .card").first).to_contain_text(label)
    expect(page.locator("#film option").first).to_contain_text(MARKUP)
    page.locator("#events .card").last.click()
    expect(page.locator("#problem")).to_contain_text("was not read from a file")
    assert (page.title(), page.locator("img[src=x]").count()) == (MARKUP, 0)


def test_a_thousand_events_in_two_hours(open_page, motion_model, tmp_path):
    shades = (np.arange(1800) % 200).astype(np.uint8)[:, None, None]
    write_video(tmp_path / "long.mp4", np.tile(shades, (1, 32, 32)), frame_rate=0.25)
    peaks = {(7 * n + 2, 7 * n + 5): 0.99 - n / 2500 for n in range(1000)}
    detector = ed.SegmentDetector.from_classifier(motion_model)
    path, timeline = tmp_path / "long.html", make_timeline(peaks, 7200)
    write_report(path, detector, tmp_path / "long.mp4", timeline, max_explained=1)
    assert sum("picture" in card for card in read_data(path)["cards"]) == 1000

    page = open_page(path)
    expect(page.locator("#count")).to_have_text("1,000 events")
    assert page.locator("*").count() < 1500
    page.get_by_role("button", name="Next").click()
    page.locator("#events .card").first.click()
    wait_for_time(page, 7 * 60 + 2)
    page.get_by_role("button", name="Zoom in").click()
    assert page.evaluate("view.end - view.start") == pytest.approx(2400)
    move_slider(page, 0.9)
    expect(page.locator("#count")).to_have_text(
        f"{len(detector.find_events(timeline, 0.9)[0])} events"
    )


def test_only_the_span_of_a_clip_is_judged(detector, footage, tmp_path):
    clip, timeline = ed.Clip(footage.films[0], 6, 12), make_timeline(PEAKS)[60:120]
    truth = make_truth((2, 4), (8, 10), (14, 16))
    write_report(
        tmp_path / "a.html",
        detector,
        clip,
        timeline,
        truth=truth,
        max_thumbnails=0,
        max_explained=0,
    )
    data = read_data(tmp_path / "a.html")
    assert (data["misses"], data["curves"][0][0][1:]) == ([], [1, 1, 0])
    assert not any("picture" in card for card in data["cards"])


def test_a_film_without_events_has_a_page(open_page, detector, footage, tmp_path):
    write_report(
        tmp_path / "a.html", detector, footage.films, make_timeline({}), truth=make_truth()
    )
    expect(open_page(tmp_path / "a.html").locator("#count")).to_have_text("0 events")


def test_clip_report_ranks_the_mistakes(open_page, motion_model, footage, tmp_path):
    clips, labels = footage.clips[7:13], footage.labels[7:13]
    scores = np.array([-2, 0.5, -1, 3, -0.2, -4])
    write_clip_report(tmp_path / "a.html", motion_model, clips, labels, scores)
    precision, recall, thresholds = precision_recall_curve(labels == "fight", scores)
    expected = np.column_stack([thresholds, precision[:-1], recall[:-1]])[::-1]
    assert_allclose(np.array(read_data(tmp_path / "a.html")["curves"][0])[:, :3], expected)

    page = open_page(tmp_path / "a.html")
    expect(page.locator("#summary")).to_contain_text("accuracy 50.0%")
    expect(page.locator("#misses .card")).to_contain_text(["fight_2.mp4", "fight_1.mp4"])
    page.locator("#alarms .card").click()
    page.wait_for_function("video.currentSrc.endsWith('calm_8.mp4') && video.readyState > 1")
    move_slider(page, -1.5)
    expect(page.locator("#count")).to_have_text("4 detections")


def test_mistakes_are_named_and_nothing_is_written(detector, motion_model, footage, tmp_path):
    path, timeline = tmp_path / "a.html", make_timeline(PEAKS)
    with pytest.raises(ValueError, match="a table for each of 1 films, got 2"):
        write_report(path, detector, footage.films, [timeline, timeline])
    with pytest.raises(ValueError, match="threshold must be"):
        write_report(path, detector, footage.films, timeline, threshold=2)
    with pytest.raises(TypeError, match="use write_clip_report"):
        write_report(path, motion_model, footage.films, timeline)
    with pytest.raises(ValueError, match=r"of shape \(2,\)"):
        write_clip_report(path, motion_model, footage.clips[:2], footage.labels[:2], [1, 2, 3])
    assert not list(tmp_path.iterdir())
    film = shutil.copy(footage.films[0], tmp_path)
    with pytest.raises(ValueError, match="is one of the videos"):
        write_report(film, detector, [film], timeline)
