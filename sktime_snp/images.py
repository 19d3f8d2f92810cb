"""Series and their images in one `X`, so that cross-validation splits them together."""

from typing import Any

import numpy as np

__all__ = ["join_images"]


def join_images(series: Any, images: Any) -> tuple[np.ndarray, list[list[int]]]:
    """Return `X` and `image_channels` for MTSA-SNN's classifier or regressor.

    An image's rows follow the series' channels, and NaN pads the shorter of the two.

    Parameters
    ----------
    series : array of shape (cases, channels, length) or (cases, length), or a list of cases
    images : array of shape (cases, planes, height, width) or (cases, height, width), or a list
        Lengths and widths may differ from case to case. Fill a missing series or image with NaN.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_snp.images import join_images
    >>> X, image_channels = join_images(np.ones((5, 1, 100)), np.ones((5, 3, 28)))
    >>> X.shape, image_channels
    ((5, 4, 100), [[1, 2, 3]])
    """
    series, images = _cases("series", series, 2), _cases("images", images, 3)
    if len(series) != len(images):
        raise ValueError(f"There are {len(series)} series, but {len(images)} images.")
    n_channels, (planes, height, _) = len(series[0]), images[0].shape
    rows = n_channels + np.arange(planes * height).reshape(planes, height)
    cases = [*series, *images]
    dtype = np.result_type(np.float32, *{case.dtype for case in cases})
    shape = len(series), n_channels + rows.size, max(case.shape[-1] for case in cases)
    X = np.full(shape, np.nan, dtype)
    for joined, values, image in zip(X, series, images, strict=True):
        joined[:n_channels, : values.shape[-1]] = values
        joined[rows, : image.shape[-1]] = image
    return X, rows.tolist()


def _cases(name: str, collection: Any, n_axes: int) -> list[np.ndarray]:
    """Each case with `n_axes` axes; the first may be left out."""
    cases = [np.asarray(case) for case in collection]
    cases = [case[None] if case.ndim == n_axes - 1 else case for case in cases]
    if not cases:
        raise ValueError(f"{name} has no cases.")
    for index, case in enumerate(cases):
        if case.ndim != n_axes or case.shape[:-1] != cases[0].shape[:-1]:
            raise ValueError(
                f"Each case of {name} must have {n_axes - 1} or {n_axes} axes, and only the last "
                f"may differ in size. Case {index} has shape {case.shape}."
            )
    return cases
