"""A version as MLflow's `pyfunc` calls it. Registered models import this module by its name."""

import base64
import binascii
import io
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

import stylezoo
from stylezoo.errors import StylezooError
from stylezoo.images.io import load_image


class ServedModel:
    """A request's text is never read as a path, since a server's callers may be anyone."""

    def __init__(self, folder: Path) -> None:
        self.stylizer = stylezoo.load(folder)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        """Each picture comes back in the form that it came in."""
        options = {
            key: value for key, value in (params or {}).items() if value or key == "strength"
        }
        if options.get("color") not in (None, "style", "content"):
            raise StylezooError("color must be style or content")
        return self._paint(model_input, options)

    def _paint(self, given: Any, options: dict[str, Any]) -> Any:
        if isinstance(given, Image.Image):
            if not self.stylizer.is_texture:
                return self.stylizer(given, **options)
            return self.stylizer.texture(
                given.size, **{key: x for key, x in options.items() if key != "strength"}
            )
        if isinstance(given, bytes):
            png = io.BytesIO()
            self._paint(load_image(io.BytesIO(given), "the request"), options).save(png, "PNG")
            return png.getvalue()
        if isinstance(given, str):
            try:
                data = base64.b64decode("".join(given.split()), validate=True)
            except binascii.Error as error:
                raise StylezooError("expected an image file's bytes in base64") from error
            return base64.b64encode(self._paint(data, options)).decode()
        if hasattr(given, "columns") and len(given.columns) == 1:  # a data frame
            return self._paint(list(given.iloc[:, 0]), options)
        if isinstance(given, np.ndarray) and given.dtype.kind in "fiu":
            return self._paint_array(given, options)
        if isinstance(given, list | np.ndarray):
            return [self._paint(each, options) for each in given]
        raise StylezooError(f"expected images, arrays or image files, not {type(given).__name__}")

    def _paint_array(self, array: np.ndarray, options: dict[str, Any]) -> np.ndarray:
        if array.dtype.kind == "f":
            return self.stylizer(torch.tensor(array, dtype=torch.float32), **options).numpy()
        if array.ndim not in (3, 4) or array.shape[-1] != 3 or ((array < 0) | (array > 255)).any():
            raise StylezooError("expected whole numbers from 0 to 255, as H×W×3 or N×H×W×3")
        pictures = map(Image.fromarray, array.astype(np.uint8).reshape(-1, *array.shape[-3:]))
        return np.stack([self._paint(each, options) for each in pictures]).reshape(array.shape)
