"""One known scene, stored in many ways. Its pixels tell the time, and it has one tone."""

import io
from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT, SECONDS = 96, 64, 2
TONE = (1.0, 1.5)
X264 = {"preset": "veryfast", "crf": "12", "g": "12", "x264-params": "b-adapt=0:scenecut=0"}
ENCODER_OPTIONS = {
    "libx264": X264,
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:keyint=12:qp=12"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "g": "12", "b": "500k"},
}


def scene(time):
    """Three coloured quadrants, and one at the bottom right that brightens by 100 a second."""
    pixels = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    pixels[:32, :48], pixels[:32, 48:] = (190, 60, 50), (60, 170, 80)
    pixels[32:, :48], pixels[32:, 48:] = (50, 70, 180), round(20 + 100 * (time % 2.2))
    return pixels


def quadrants(pixels):
    height, width = pixels.shape[:2]
    return pixels[np.ix_([height // 4, 3 * height // 4], [width // 4, 3 * width // 4])].astype(int)


def graded(pixels, transfer):
    """Grade ordinary pixels as 16-bit BT.2100, with white at 203 nits."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * (pixels / 255) ** 2.4 @ np.transpose(to_bt2020)
    if transfer == "smpte2084":
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        luminance = (nits @ [0.2627, 0.6780, 0.0593])[..., None] / 1000
        light = nits / 1000 * luminance ** (-0.2 / 1.2)
        upper = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(light <= 1 / 12, np.sqrt(3 * light), upper)
    return np.round(signal * 65535).astype(np.uint16)


def store(
    container="mp4",
    codec="libx264",
    sound="aac",
    *,
    rate=25,
    span=(0, SECONDS),
    sound_span=None,
    clock=0,
    draw=scene,
    keep=lambda index: True,
    size=(WIDTH, HEIGHT),
    pixel_format="yuv420p",
    full_range=False,
    matrix=None,
    pixel_aspect=1,
    turn=(0, False),
    layout="stereo",
    sample_rate=48_000,
    hiss=0.0,
    hole=(0, 0),
    extra=None,
    options=None,
    muxer=None,
):
    """Return the bytes of a file. ``size`` is the stored one, ``turn`` is (degrees, mirrored)."""
    file, packets = io.BytesIO(), []
    with av.open(file, "w", container, container_options=muxer or {}) as output:
        if codec:
            settings = ENCODER_OPTIONS.get(codec, {"b": "600k"}) | (options or {})
            video = output.add_stream(codec, rate=rate, options=settings | {"threads": "1"})
            encoder = video.codec_context
            encoder.width, encoder.height, encoder.pix_fmt = *size, pixel_format
            encoder.sample_aspect_ratio = Fraction(pixel_aspect)
            encoder.color_range = 2 if full_range else 1
            if turn != (0, False):
                video.set_display_rotation(turn[0], hflip=turn[1])
            for index in filter(keep, range(round(span[0] * rate), round(span[1] * rate))):
                pixels = draw(float(index / rate))
                pixels = np.rot90(pixels[:, ::-1] if turn[1] else pixels, -turn[0] // 90).copy()
                depth = "rgb24" if pixels.dtype == np.uint8 else "rgb48le"
                frame = av.VideoFrame.from_ndarray(pixels, depth).reformat(
                    *size,
                    pixel_format,
                    dst_colorspace=matrix or "ITU601",
                    dst_color_range=encoder.color_range,
                    threads=1,
                )
                frame.pts, frame.time_base = index + round(clock * rate), 1 / Fraction(rate)
                packets += video.encode(frame)
            packets += video.encode(None)
        if sound:
            audio = output.add_stream(sound, sample_rate, layout=layout)
            audio.codec_context.bit_rate = 96_000 if sample_rate > 8000 else 24_000
            ticks = np.arange(*(round(edge * sample_rate) for edge in sound_span or span))
            time = ticks / sample_rate
            wave = 0.5 * np.sin(2 * np.pi * 500 * time) * ((time >= TONE[0]) & (time < TONE[1]))
            wave += hiss * np.random.default_rng(0).normal(size=len(wave))
            channels = np.zeros((av.AudioLayout(layout).nb_channels, len(wave)), np.float32)
            channels[2 if layout == "5.1" else slice(None)] = wave
            frame = av.AudioFrame.from_ndarray(channels, "fltp", layout)
            frame.sample_rate, frame.time_base = sample_rate, Fraction(1, sample_rate)
            frame.pts = int(ticks[0]) + clock * sample_rate
            encoded = audio.encode(frame) + audio.encode(None)
            packets += [p for p in encoded if not hole[0] <= p.pts * p.time_base < hole[1]]
        if extra:
            packets += extra(output)
        output.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return file.getvalue()


def data_track(output):
    packet = av.Packet(b"telemetry")
    packet.stream = output.add_data_stream("bin_data")
    packet.pts, packet.dts, packet.time_base = 0, 0, Fraction(1, 90_000)
    return [packet]


def cover_art(output):
    stream = output.add_stream("mjpeg", rate=1)
    encoder = stream.codec_context
    encoder.width, encoder.height, encoder.pix_fmt = 16, 16, "yuvj420p"
    stream.disposition = av.stream.Disposition.attached_pic
    frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
    frame.pts = 0
    return stream.encode(frame.reformat(format="yuvj420p", threads=1))


def latin_tags():
    """A file whose titles are not UTF-8, as old cameras and editors write them."""

    def name(output):
        for owner in output, *output.streams:
            owner.metadata["title"] = "CAFE TITLE"
        return []

    file = store("matroska", extra=name, muxer={"write_crc32": "0"})
    assert file.count(b"CAFE TITLE") == 3
    return file.replace(b"CAFE TITLE", "CAFÉ TITLE".encode("latin-1"))


def hdr(transfer):
    return store(
        draw=lambda time: graded(scene(time), transfer),
        pixel_format="yuv420p10le",
        matrix="BT2020",
        options={"color_trc": transfer, "color_primaries": "bt2020", "colorspace": "bt2020nc"},
    )


def spliced(**changes):
    """A broadcast that changes at 0.6 s."""
    first = {"clock": 900, "muxer": {"mpegts_flags": "initial_discontinuity"}}
    head = store("mpegts", sound="ac3", span=(0, 0.6), **first)
    return head + store("mpegts", sound="ac3", span=(0.6, SECONDS), **first | changes)


def woven(time):
    """Two fields that differ as much as fast motion makes them."""
    pixels = scene(time)
    pixels[1::2, 48:][16:] = 255
    return pixels


OPEN_GOP = {"x264-params": "b-adapt=0:scenecut=0:open-gop=1"}
INTERLACED = {"flags": "+ildct+ilme", "x264-params": "tff=1"}
KINDS = {
    "plain": store,
    "hevc": lambda: store(codec="libx265"),
    "vp9": lambda: store("webm", "libvpx-vp9", "libopus"),
    "no duration": lambda: store("webm", "libvpx-vp9", "libopus", muxer={"live": "1"}),
    "matroska": lambda: store("matroska"),
    "latin-1 tags": latin_tags,
    "late matroska": lambda: store("matroska", clock=50),
    "reordered avi": lambda: store("avi", sound="pcm_s16le"),
    "open gop avi": lambda: store("avi", sound="pcm_s16le", options=OPEN_GOP),
    "mpeg4 avi": lambda: store("avi", "mpeg4", "pcm_s16le", options={"bf": "2"}),
    "mjpeg": lambda: store("avi", "mjpeg", "pcm_u8", pixel_format="yuvj422p", full_range=True),
    "program stream": lambda: store("mpeg", "mpeg2video", "mp2", options={"bf": "2"}),
    "wmv": lambda: store("asf", "wmv2", "wmav2", sample_rate=44_100),
    "flv": lambda: store("flv", "flv", "libmp3lame", sample_rate=44_100),
    "bare": lambda: store("h264", sound=None),
    "mxf": lambda: store("mxf", "mpeg2video", "pcm_s16le", options={"bf": "2"}),
    "packed rgb": lambda: store("mov", "png", "pcm_s16le", pixel_format="rgb24", full_range=True),
    "fragmented": lambda: store(muxer={"movflags": "frag_keyframe+delay_moov"}),
    "late broadcast": lambda: store("mpegts", clock=900),
    "edit list": lambda: store(span=(-0.2, SECONDS)),
    "open gop": lambda: store(options=OPEN_GOP),
    "gradual refresh": lambda: store(options={"x264-params": "intra-refresh=1"}),
    "variable rate": lambda: store(keep=lambda index: index >= 15 or index % 5 == 0),
    "film rate": lambda: store("matroska", rate=Fraction(24_000, 1001)),
    "240 fps": lambda: store(rate=240),
    "time-lapse": lambda: store(rate=1),
    "quarter turn": lambda: store(turn=(90, False), size=(64, 96)),
    "half turn": lambda: store(turn=(180, False)),
    "mirror": lambda: store(turn=(0, True)),
    "turned mirror": lambda: store(turn=(270, True), size=(64, 96)),
    "anamorphic": lambda: store(size=(48, 64), pixel_aspect=2),
    "turned anamorphic": lambda: store(turn=(270, False), size=(32, 96), pixel_aspect=2),
    "interlaced": lambda: store("mpegts", clock=9, draw=woven, options=INTERLACED),
    "ten bit": lambda: store(pixel_format="yuv420p10le"),
    "full range": lambda: store(full_range=True),
    "bt709": lambda: store(matrix="ITU709", options={"colorspace": "bt709"}),
    "pq": lambda: hdr("smpte2084"),
    "hlg": lambda: hdr("arib-std-b67"),
    "stray hlg tag": lambda: store(options={"color_trc": "arib-std-b67"}),
    "data track": lambda: store("mpegts", clock=9, extra=data_track),
    "cover art": lambda: store(extra=cover_art),
    "sound first": lambda: store("matroska", clock=5, sound_span=(-1, SECONDS)),
    "sound late": lambda: store(hole=(-1, 0.5)),
    "sound gap": lambda: store("matroska", hole=(0.2, 0.8)),
    "sound short": lambda: store(hole=(1.7, 9)),
    "surround": lambda: store(layout="5.1"),
    "telephone": lambda: store(layout="mono", sample_rate=8000),
    "size change": lambda: spliced(size=(144, 96)),
    "layout change": lambda: spliced(layout="5.1"),
    "clock reset": lambda: spliced(clock=300),
    "clock leap": lambda: spliced(clock=5000),
}
