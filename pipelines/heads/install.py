"""Copy the fitted heads into the package, with their scores. Models that use them become stale."""

from pathlib import Path

from stylezoo.files import read_json, write_bytes, write_json
from stylezoo.losses.heads import FITTED

BUILT = Path(__file__).resolve().parents[2] / "build" / "heads"

if __name__ == "__main__":
    scores = {}
    for name in ("edge", "depth", "edge-judge", "depth-judge"):
        scores[name] = read_json(BUILT / f"{name}.json")
        write_bytes(FITTED / f"{name}.safetensors", (BUILT / f"{name}.safetensors").read_bytes())
    write_json(FITTED / "scores.json", scores)
