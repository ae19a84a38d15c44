"""The names under which an entry's metrics are shown, and what each means."""

_ALIKE, _APART = "1 is unchanged", "0 is unchanged"
DESCRIBED = {
    "objective": ("Objective", "The training loss. It ranks only versions of one recipe"),
    "style_distance": (
        "Style distance by ResNet-18",
        "How unlike the style it looks to a network that took no part in training. "
        "1 is the photo, 0 the style",
    ),
    "style_left": (
        "Style distance left",
        "How unlike the style it looks to its own loss. 1 is the photo, 0 the style",
    ),
    "coarse_style_left": ("Coarse style distance left", "The distance in large shapes alone"),
    "fine_style_left": ("Fine style distance left", "The distance in grain alone"),
    "content_distance": ("Content distance", f"How much the subject has changed. {_APART}"),
    "image_ssim": ("Image SSIM", f"How well local detail is kept. {_ALIKE}"),
    "image_rmse": ("Image RMSE", f"How far the colours have moved. {_APART}"),
    "depth_ssim": ("Depth map SSIM", f"How well near and far are kept. {_ALIKE}"),
    "depth_rmse": ("Depth map RMSE", f"How far the apparent depth has moved. {_APART}"),
    "edge_ssim": ("Edge map SSIM", f"How well outlines are kept. {_ALIKE}"),
    "edge_rmse": ("Edge map RMSE", f"How much outlines were added or lost. {_APART}"),
    "parameters": ("Parameters", "The number of weights"),
    "bytes": ("Bytes", "The size of the download"),
    "latency_ms": ("Latency at 512×512, ms", "The time to paint one picture of that size"),
}
LABELS = {key: label for key, (label, _) in DESCRIBED.items()}


def shown(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def labelled(metrics: dict[str, float]) -> list[tuple[str, str]]:
    return [(label, shown(metrics[key])) for key, label in LABELS.items() if key in metrics]
