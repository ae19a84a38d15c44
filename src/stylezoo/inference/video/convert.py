"""Styling a video or an animation into either."""

import itertools
from contextlib import closing
from dataclasses import replace

import av

from stylezoo.errors import StylezooError
from stylezoo.inference.file_options import FileOptions
from stylezoo.inference.jobs import Job, is_video
from stylezoo.inference.options import Options
from stylezoo.inference.stylizer import Stylizer
from stylezoo.inference.video.animations import read_animation, write_animation
from stylezoo.inference.video.fields import size_of
from stylezoo.inference.video.frames import FramePainter
from stylezoo.inference.video.reading import read_video
from stylezoo.inference.video.writing import write_video
from stylezoo.parallel import imap
from stylezoo.progress import progress


def style_clip(stylizer: Stylizer, job: Job, options: Options, files: FileOptions) -> None:
    read = read_video if is_video(job.source) else read_animation
    writing = write_video if is_video(job.target) else write_animation
    paint = FramePainter(stylizer, options, files.steady)
    try:
        with read(job.source, files) as clip:
            first = next(clip.frames)
            frames = itertools.chain([first], clip.frames)
            painted = (replace(frame, content=paint(frame.content)) for frame in frames)
            with (
                writing(job.target, clip, size_of(first.content), files) as write,
                progress(job.source.name, clip.count) as report,
                closing(imap(write, painted, workers=1, ahead=4)) as written,
            ):
                for done, _ in enumerate(written, 1):
                    report(done)
    except av.FFmpegError as error:
        raise StylezooError(f"cannot style {job.source}: {error.strerror}") from error
