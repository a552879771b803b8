"""Finds a model's files, in a folder or in Hugging Face's cache."""

import os
from collections.abc import Sequence
from pathlib import Path

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def model_files(name: str, files: Sequence[str], *, download: bool = False) -> list[Path]:
    """Returns the files of a model, named by folder or Hugging Face id. Only `download` reaches the network."""
    if Path(name).is_dir():
        return [(Path(name) / file).resolve(strict=True) for file in files]
    from huggingface_hub import hf_hub_download

    return [Path(hf_hub_download(name, file, local_files_only=not download)) for file in files]


def is_on_disk(name: str, files: Sequence[str]) -> bool:
    try:
        model_files(name, files)
    except (OSError, ValueError):
        return False
    return True
