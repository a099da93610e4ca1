"""Cached, checksum-verified download of the validation and test dialogs."""

import os
from pathlib import Path

from dialog_envs.core import checks

BASE_URL = "https://raw.githubusercontent.com/ConvLab/ConvLab/a04582a77537c1a706fbf64715baa9ad0be1301a/data/multiwoz/"
SHA256 = {
    "val": "567bc850317bbf1043c53ceb5c39ddb2799a6e381332eb8eea7e79a574396d2d",
    "test": "5da404d80e9a6a1c1cc5e49c06b2f78e6597081e46ff2d6a882f4c94a9c2df4f",
}
CACHE_VARIABLE = "DIALOG_ENVS_CACHE"


def download_corpus(split: str, directory: str | os.PathLike[str] | None = None, base_url: str = BASE_URL) -> Path:
    """Return the path of a split of ConvLab's corpus, which is downloaded unless a valid copy is cached.

    :param split: "val" or "test".
    :param directory: the cache directory; by default `$DIALOG_ENVS_CACHE`, or else the user's cache directory.
    :param base_url: the URL of the directory to download from.
    """
    import pooch

    checks.one_of("split", split, tuple(SHA256))
    name = f"{split}.json.zip"
    url = f"{base_url.rstrip('/')}/{name}"
    cache = Path(directory or os.environ.get(CACHE_VARIABLE) or pooch.os_cache("dialog-envs")).expanduser()
    try:
        return Path(pooch.retrieve(url, f"sha256:{SHA256[split]}", fname=name, path=cache))
    except OSError as error:
        raise OSError(
            f"Could not download {url} to {cache}: {error}. A copy of the file can be read by path."
        ) from None
