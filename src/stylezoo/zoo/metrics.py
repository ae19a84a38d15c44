"""The names under which an entry's metrics are shown."""

LABELS = {
    "objective": "Objective",
    "style_distance": "Style distance by ResNet-18",
    "style_left": "Style distance left",
    "coarse_style_left": "Coarse style distance left",
    "fine_style_left": "Fine style distance left",
    "content_distance": "Content distance",
    "image_ssim": "Image SSIM",
    "image_rmse": "Image RMSE",
    "depth_ssim": "Depth map SSIM",
    "depth_rmse": "Depth map RMSE",
    "edge_ssim": "Edge map SSIM",
    "edge_rmse": "Edge map RMSE",
    "parameters": "Parameters",
    "bytes": "Bytes",
    "latency_ms": "Latency at 512×512, ms",
}


def shown(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def labelled(metrics: dict[str, float]) -> list[tuple[str, str]]:
    return [(label, shown(metrics[key])) for key, label in LABELS.items() if key in metrics]
