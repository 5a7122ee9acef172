from pathlib import Path

import pytest

from sk_eventdet import Clip
from sk_eventdet.datasets import load_clip_folder, load_manifest
from sk_eventdet.io import AnnotationError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_cluttered_folder(tmp_path, monkeypatch):
    clips = {
        "calm/2024/day 1/a.MOV": "calm",
        "calm/b.wav": "calm",
        "me\u0301le\u0301e/喧嘩.mp4": "mélée",
    }
    clutter = ["calm/Thumbs.db", "calm/._b.wav", "calm/b.srt", ".trash/c.mp4", "notes/a.txt"]
    touch(tmp_path / "clips", *clips, *clutter, "me\u0301le\u0301e/喧嘩.wav", "loose.mp4")
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.warns(UserWarning, match=r"skipped 1 of 4 clips, such as loose\.mp4"):
        videos, labels = load_clip_folder("~/clips")
    assert videos.tolist() == [str(tmp_path / "clips" / name) for name in clips]
    assert labels.tolist() == list(clips.values())


def test_folders_without_labelled_clips(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        load_clip_folder(tmp_path / "absent")
    with pytest.raises(ValueError, match="no video or sound files"):
        load_clip_folder(tmp_path)
    touch(tmp_path, "a.mp4")
    with pytest.raises(ValueError, match="clips but no subfolder"):
        load_clip_folder(tmp_path)


@pytest.fixture
def load(tmp_path):
    touch(tmp_path, "a.mp4", "day/b.mp4")

    def load(text, **options):
        (tmp_path / "clips.csv").write_text(text, encoding="utf-8")
        return load_manifest(tmp_path / "clips.csv", **options)

    return load


@pytest.mark.parametrize(
    "text",
    [
        "path,label,group,region,start,end\na.mp4,1,hall,0 8 64 48,1.5,90\nday/b.mp4,NA,,,,\n",
        "\ufeffMy clips\n\nFile;Class;Group;Region;Start (s);End time;Notes\n"
        "a.mp4;1;hall;(0, 8, 64, 48);1,5;1:30;\n;;;;;;\nday\\b.mp4;NA;;;;;dark\n",
        "start_ms\tend_frame\tvideo\tlabel\tregion\tgroup\n"
        "1500\t2250\ta.mp4\t1\t0,8,64,48\thall\n\t\t./day/b.mp4\tNA\n",
    ],
)
def test_a_manifest_however_it_is_typed(tmp_path, load, text):
    clips, labels = load(text, frame_rate=25)
    assert clips.tolist() == [
        Clip(tmp_path / "a.mp4", 1.5, 90, region=(0, 8, 64, 48), group="hall"),
        Clip(tmp_path / "day" / "b.mp4"),
    ]
    assert labels.tolist() == ["1", "NA"]


def test_masks_and_absolute_paths(tmp_path, load):
    clips, _ = load(f"path,label,mask\n{tmp_path / 'a.mp4'},x,0 0 8 8; 9 9 4 4")
    assert clips[0].source == Path(tmp_path, "a.mp4")
    assert clips[0].mask == ((0, 0, 8, 8), (9, 9, 4, 4))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "no rows under the header"),
        ("a.mp4,", "row 2: the label is empty"),
        ("x.mp4,a\na.mp4,a\n~y.mp4,a", r"2 of 3 .* 'x.mp4' \(row 2\), '~y.mp4' \(row 4\)"),
        ("a.mp4,a,9,3", "row 2: a span needs 0 <= start < end"),
        ("a.mp4,a,soon", "row 2: expected a time"),
        ("a.mp4,a,,,1 2 3", "row 2: a region is"),
        ("a.mp4,a,,,64x48+0+0", "row 2: a region is"),
        ("a.mp4,a\na.mp4,b", "row 3: the clip is 'b' here but 'a' in row 2"),
    ],
)
def test_a_wrong_row_is_named(load, rows, message):
    with pytest.raises(AnnotationError, match=rf"clips\.csv.*{message}"):
        load(f"path,label,start,end,region\n{rows}")


def test_one_group_however_its_accent_is_stored(load):
    clips, _ = load("path,label,group\na.mp4,x,caf\u00e9\nday/b.mp4,x,cafe\u0301")
    assert clips[0].group == clips[1].group


@pytest.mark.parametrize(
    ("header", "cells"),
    [("start,duration", "2,3"), ("from,to", "2,5"), ("Start (mm:ss),End (mm:ss)", "0:02,0:05")],
)
def test_a_span_has_the_headers_of_an_annotation(tmp_path, load, header, cells):
    clips, _ = load(f"path,label,{header}\na.mp4,x,{cells}")
    assert clips.tolist() == [Clip(tmp_path / "a.mp4", 2, 5)]


def test_a_manifest_without_its_header_or_its_unit_is_refused(load):
    with pytest.raises(AnnotationError, match="no row names the columns path, label"):
        load("a.mp4,x")
    with pytest.raises(AnnotationError, match="frames or seconds"):
        load("path,label,start,end\na.mp4,x,50,100", frame_rate=25)


def test_splits_are_not_taken_for_labels(tmp_path):
    touch(tmp_path, "train/fight/a.mp4", "train/calm/b.mp4", "Val/fight/c.mp4")
    with pytest.raises(ValueError, match=r"holds the splits \['Val', 'train'\]"):
        load_clip_folder(tmp_path)
