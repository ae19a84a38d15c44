"""Styling video, animations and live frames. All of it needs the video extra."""

from importlib.util import find_spec

from stylezoo.errors import missing_extra

if not (find_spec("av") and find_spec("cv2")):
    raise missing_extra("video")
