"""Pairing annotations with a folder of videos."""

import shutil

import numpy as np
import pandas as pd
import pytest

from sk_eventdet.io import AnnotationError, load_annotated_videos, read_annotations
from sk_eventdet.media import MediaError, write_video

NAMES = ["Yard.MP4", "day1/cam.mp4", "day2/cam.mp4", "v1.2.mp4"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    for name in NAMES:
        (folder / name).parent.mkdir(exist_ok=True)
        write_video(folder / name, [np.zeros((32, 32), np.uint8)] * 50, frame_rate=5)
    return folder


@pytest.fixture
def labels(tmp_path):
    def labels(*rows):
        (tmp_path / "labels.csv").write_text("\n".join(["video,start,end,label", *rows]))
        return tmp_path / "labels.csv"

    return labels


def test_names_may_lack_parts_or_come_from_another_computer(folder, labels):
    path = labels(
        "yard,8,10.4,fight",
        "Yard.MP4,1,2,unscored",
        "C:\\old\\day2\\cam.mp4,3,4,fall",
        "day1/cam,,,",
        "v1.2,5,5,fall",
    )
    for annotations in (path, read_annotations(path)):
        X, y = load_annotated_videos(folder, annotations)
        assert X.tolist() == [folder / name for name in NAMES]
        assert y.shape == (4,)
        assert [table.round(2).to_numpy().tolist() for table in y] == [
            [[1, 2, "ignored"], [8, 10, "fight"]],
            [],
            [[3, 4, "fall"]],
            [[5, 5, "fall"]],
        ]


def test_unlisted_videos_are_negatives_only_on_request(folder, labels):
    path = labels("v1.2.mp4,1,2,fight")
    with pytest.raises(AnnotationError, match=r"3 of 4 videos have no row: .*Yard\.MP4"):
        load_annotated_videos(folder, path)
    _, y = load_annotated_videos(folder, path, unlisted="negative")
    assert [len(table) for table in y] == [0, 0, 0, 1]
    assert list(y[0]) == ["start", "end", "label"]
    X, y = load_annotated_videos(folder, path, unlisted="skip")
    assert (X.tolist(), y.shape) == ([folder / "v1.2.mp4"], (1,))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            ["yard,1,2,x", "Yart.MP4,1,2,x"],
            "row 3: there is no video 'Yart.MP4'.* Is it 'Yard.MP4'",
        ),
        (["day3/cam.mp4,1,2,x"], "row 2: there is no video"),
        (["cam.mp4,1,2,x"], "row 2: 'cam.mp4' could be any of day1/cam.mp4, day2/cam.mp4"),
        (["a/yard,1,2,x", "b/yard,1,2,x"], "row 3: .* both fit only Yard.MP4"),
        (["yard,1,2,x", "yard,9,12,x"], r"row 3: .* past the end of Yard.MP4 \(10.000 s\)"),
        (["yard,10.2,10.4,x"], "row 2: .* past the end"),
    ],
)
def test_faults_name_the_file_and_row(folder, labels, rows, message):
    with pytest.raises(AnnotationError, match=f"labels.csv.*{message}"):
        load_annotated_videos(folder, labels(*rows), unlisted="negative")


@pytest.mark.parametrize(
    ("rows", "unlisted", "sizes"),
    [
        ([f"{name},,," for name in NAMES], "error", [0, 0, 0, 0]),
        ([], "negative", [0, 0, 0, 0]),
        (["yard,,,", "v1.2,0,5,reviewed"], "skip", [0, 1]),
    ],
)
def test_footage_declared_free_of_events_loads_with_a_warning(
    folder, labels, rows, unlisted, sizes
):
    with pytest.warns(UserWarning, match="labels.csv: there is no event"):
        _, y = load_annotated_videos(folder, labels(*rows), unlisted=unlisted)
    assert [len(table) for table in y] == sizes


@pytest.mark.parametrize(
    ("unlisted", "message"), [("error", "4 of 4 videos have no row"), ("skip", "no row names a")]
)
def test_a_table_without_rows_declares_nothing(folder, labels, unlisted, message):
    with pytest.raises(AnnotationError, match=message):
        load_annotated_videos(folder, labels(), unlisted=unlisted)


def test_the_closest_of_several_namesakes_is_taken(folder, labels, tmp_path):
    names = ["a/b/cam.mp4", "b/cam.mp4", "cam.mov", "cam.mp4", "c/d/cam.mp4"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / NAMES[0], tmp_path / name)
    typed = ["/old/a/b/cam", "B/cam", "CAM.MOV", "e/cam.mp4", "d/cam"]
    path = labels(*(f"{name},{start},9,x" for start, name in enumerate(typed)))
    X, y = load_annotated_videos(tmp_path, path)
    starts = {video: table["start"].item() for video, table in zip(X, y, strict=True)}
    assert starts == {tmp_path / name: start for start, name in enumerate(names)}


def test_a_table_is_checked_like_a_file(folder):
    table = pd.DataFrame({"video": "yard", "start": [1, 5], "end": [2, 4], "label": "x"})
    with pytest.raises(AnnotationError, match="row 1: the event ends"):
        load_annotated_videos(folder, table, unlisted="skip")


def test_every_unreadable_video_is_named(folder, labels, tmp_path):
    shutil.copy(folder / NAMES[0], tmp_path / "good.mp4")
    for name in ("bad1.mp4", "bad2.mp4"):
        (tmp_path / name).write_text("not a video")
    with pytest.raises(MediaError, match=r"(?s)bad1\.mp4.*bad2\.mp4"):
        load_annotated_videos(tmp_path, labels("good,1,2,x"), unlisted="negative")
