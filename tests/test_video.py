"""Video files: what a player shows and plays is what is styled."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from clips import TIMES, decoded, make_clip, styled, tone
from helpers import gap, photo
from PIL import Image, ImageOps

import stylezoo
from stylezoo import StylezooError
from stylezoo.inference.file_options import FileOptions


def heard(path):
    """The first channel, and its rate."""
    frames = decoded(path, "audio")
    floats = av.AudioResampler("fltp")
    parts = [each.to_ndarray()[0] for frame in frames for each in floats.resample(frame)]
    return np.concatenate(parts), frames[0].sample_rate


@pytest.mark.parametrize(
    ("source", "target", "size"),
    [("a.mp4", "b.mp4", (96, 64)), ("a.mov", "b.mkv", (97, 63)), ("a.mts", "b.webm", (96, 64))],
)
def test_a_video_is_painted_and_keeps_its_timing_and_size(zoo, source, target, size):
    make_clip(source, [photo(*size)] * len(TIMES), sound=tone())
    frames = decoded(styled(zoo, source, target, strength=1))
    expected = stylezoo.load("fine", zoo)(photo(*size))
    assert [1000 * (frame.time - frames[0].time) for frame in frames] == pytest.approx(TIMES, abs=1)
    assert all(gap(frame.to_image(), expected).mean() < 7 for frame in frames)
    assert gap(frames[0].to_image(), frames[-1].to_image()).mean() < 2
    assert frames[0].time < 0.05 and len(heard(target)[0]) == pytest.approx(24000, abs=2100)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_display_matrix_is_applied(zoo, degrees, mirror):
    make_clip("a.mp4", turn=(degrees, mirror))
    frame, expected = (
        decoded(styled(zoo, "a.mp4", "b.mp4"))[0],
        photo().rotate(degrees, expand=True),
    )
    assert frame.side_data.get("DISPLAYMATRIX") is None
    assert gap(frame.to_image(), ImageOps.mirror(expected) if mirror else expected).mean() < 4


def as_hdr(light, transfer):
    """Linear BT.709 light, with white at 1 and 203 nits, as a 16-bit signal by BT.2100."""
    gamut = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
    nits = 203 * light @ gamut.T
    if transfer == 16:
        power = (nits / 10000) ** 0.1593018
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits @ [[0.2627], [0.678], [0.0593]] / 1000) ** (-1 / 6)
        bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    return (65535 * signal).round().astype(np.uint16)


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_is_tone_mapped_and_tagged_as_sdr(zoo, transfer):
    colors = np.array([[60, 60, 60], [128, 128, 128], [190, 70, 50], [60, 150, 190]])
    light = np.concatenate([(colors / 255) ** 2.4, np.outer([1, 2, 4.9], [1] * 3)])
    picture = as_hdr(light, transfer)[None].repeat(32, 0).repeat(16, 1)
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    make_clip("a.mp4", [picture], [0], tags=tags)
    (frame,) = decoded(styled(zoo, "a.mp4", "b.mp4"))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (1, 1, 1)
    shown = np.asarray(frame.to_image())[16, 8::16]
    assert gap(shown[:4], colors).max() <= 6
    paper, brighter, brightest = shown[4:, 1].astype(int)
    assert 220 < paper < brighter - 5 < brightest - 10 and brightest > 250


@pytest.mark.parametrize(("size", "matrix"), [((1280, 16), "ITU709"), ((720, 16), "ITU601")])
def test_a_clip_without_colour_tags_is_read_as_players_guess(zoo, size, matrix):
    green = Image.new("RGB", size, (30, 200, 40))
    with av.open("a.mp4", "w") as output:
        stream = output.add_stream("libx264", 25, width=size[0], height=size[1])
        frame = av.VideoFrame.from_image(green).reformat(format="yuv420p", dst_colorspace=matrix)
        output.mux(stream.encode(frame) + stream.encode())
    assert decoded("a.mp4")[0].colorspace == 2
    assert gap(decoded(styled(zoo, "a.mp4", "b.mp4"))[0].to_image(), green).max() <= 4


def test_interlaced_frames_lose_their_combing(zoo):
    wide, pictures = np.asarray(photo(192, 96)), []
    for index in range(len(TIMES)):
        pictures.append(wide[:, 16 * index :][:, :96].copy())
        pictures[-1][1::2] = wide[1::2, 16 * index + 8 :][:, :96]
    make_clip("a.mp4", pictures, options={"x264-params": "interlaced=1", "flags": "+ildct"})

    def combing(frame):
        rows = np.asarray(frame.to_image())
        return gap(rows[1:], rows[:-1]).mean() / gap(rows[2:], rows[:-2]).mean()

    frames = decoded(styled(zoo, "a.mp4", "b.mp4"))
    assert [1000 * frame.time for frame in frames] == pytest.approx(TIMES, abs=1)
    assert max(map(combing, frames)) < 1 < min(map(combing, decoded("a.mp4")))


def test_a_clip_that_changes_size_keeps_its_first(zoo):
    make_clip("a.h264", [photo()] * 2, [0, 40])
    make_clip("b.h264", [photo(48, 32)] * 2, [0, 40])
    Path("c.mpg").write_bytes(Path("a.h264").read_bytes() + Path("b.h264").read_bytes())
    frames = decoded(styled(zoo, "c.mpg", "d.mp4"))
    assert len(frames) == 4 and all(gap(each.to_image(), photo()).mean() < 20 for each in frames)


@pytest.mark.parametrize(
    ("source", "codec", "rate", "target"),
    [
        ("a.avi", "pcm_s16le", 48000, "b.mp4"),
        ("a.avi", "pcm_s16le", 44100, "b.mov"),
        ("a.mkv", "pcm_u8", 8000, "b.mp4"),
        ("a.mkv", "libopus", 48000, "b.mov"),
        ("a.mkv", "flac", 44100, "b.mov"),
        ("a.mkv", "libmp3lame", 11025, "b.mp4"),
        ("a.mov", "pcm_s24be", 48000, "b.webm"),
        ("a.mov", "pcm_s16le", 48000, "b.mkv"),
    ],
)
def test_sound_is_kept_in_any_container(zoo, source, codec, rate, target):
    make_clip(source, sound=tone(codec, rate))
    samples, rate = heard(styled(zoo, source, target))
    pitch = np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)
    assert pitch == pytest.approx(440, abs=3) and 0.48 < len(samples) / rate < 0.7
    assert samples.std() == pytest.approx(0.35, abs=0.06)


def test_sound_that_changes_its_rate_is_kept(zoo):
    for name, rate, first in (("a.mts", 48000, 0), ("b.mts", 32000, 550)):
        make_clip(name, times=range(first, first + 500, 50), sound=tone("mp2", rate))
    with av.open("a.mts") as a, av.open("b.mts") as b, av.open("c.mts", "w") as output:
        streams = [output.add_stream_from_template(each) for each in a.streams]
        for packet in filter(lambda each: each.size, [*a.demux(), *b.demux()]):
            packet.stream = streams[packet.stream.index]
            output.mux(packet)
    samples, rate = heard(styled(zoo, "c.mts", "d.webm"))
    assert len(samples) / rate == pytest.approx(1.05, abs=0.05)
    assert samples[-rate // 3 : -rate // 6].std() == pytest.approx(0.35, abs=0.06)


def test_an_avi_with_reordered_frames_keeps_its_pace(zoo):
    with av.open("a.avi", "w") as output:
        stream = output.add_stream("libx264", 25, width=96, height=64)
        for index in range(12):
            output.mux(stream.encode(av.VideoFrame.from_image(photo().rotate(index / 2))))
        output.mux(stream.encode())
    times = [frame.time for frame in decoded(styled(zoo, "a.avi", "b.mp4"))]
    assert np.diff(times) == pytest.approx([0.04] * 11)


def test_sound_that_fits_is_copied(zoo):
    make_clip("a.mp4", sound=tone())
    assert np.array_equal(heard(styled(zoo, "a.mp4", "b.mov"))[0], heard("a.mp4")[0])


@pytest.mark.parametrize("source", ["a.mp4", "a.mkv", "a.mts"])
def test_a_cut_keeps_its_own_frames_and_sound(zoo, source):
    pictures = [Image.new("RGB", (32, 32), (2 * index,) * 3) for index in range(100)]
    codec, rate, samples = tone(seconds=4)
    samples[: int(2.6 * rate)] = 0
    make_clip(source, pictures, range(0, 4000, 40), (codec, rate, samples), options={"g": "30"})
    start = Fraction(12, 5)
    frames = decoded(styled(zoo, source, "b.mp4", start=start, end=start + Fraction(2, 5)))
    greys = [np.asarray(frame.to_image()).mean() for frame in frames]
    assert greys == pytest.approx(range(120, 140, 2), abs=2.5) and frames[0].time < 0.04
    samples, rate = heard("b.mp4")
    assert len(samples) / rate == pytest.approx(0.4, abs=0.025)
    onset = np.argmax(np.abs(samples) > 0.2) / rate
    assert onset - frames[0].time == pytest.approx(0.2, abs=0.025)


def test_a_cut_inside_a_held_frame_shows_it(zoo):
    make_clip("a.mp4")
    with av.open(styled(zoo, "a.mp4", "b.mp4", start=Fraction(3, 10), end=Fraction(2, 5))) as clip:
        assert (clip.streams.video[0].frames, clip.duration) == (1, 100_000)
    with pytest.raises(StylezooError, match=r"past the end of a.mp4, at 0.5"):
        styled(zoo, "a.mp4", "c.mp4", start=Fraction(9))


def test_times_are_read_as_people_write_them():
    cut = FileOptions.parse("1:02:03.5", ".25", None, True)
    assert (cut.start, cut.end) == (3723.5, 3723.75)
    for start, duration in [("-1", None), ("1m", None), ("nan", None), ("0", "0"), ("1:", None)]:
        with pytest.raises(StylezooError, match=r"--start|--duration"):
            FileOptions.parse(start, duration, None, True)


@pytest.mark.parametrize("suffix", [".mp4", ".webm", ".webp"])
def test_quality_trades_size_for_fidelity(zoo, suffix):
    make_clip("a.mp4")
    low, high = (Path(styled(zoo, "a.mp4", f"{each}{suffix}", quality=each)) for each in (10, 95))
    assert 2 * low.stat().st_size < high.stat().st_size


@pytest.mark.parametrize("clip", [Path("a.mp4"), Path("a.mkv")])
def test_a_damaged_video_is_named_and_leaves_nothing(zoo, clip):
    make_clip(clip, sound=tone("pcm_s16le" if clip.suffix == ".mkv" else "aac"))
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 4])
    with pytest.raises(StylezooError, match=clip.name):
        styled(zoo, clip, "b.mp4")
    assert list(Path().iterdir()) == [clip]
