"""A published model, fetched by name, against the safetensors library."""

import gpuferry
import huggingface_hub
import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.numpy import load_file
from support import fetch

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def test_a_model_loads_from_the_hubs_cache_and_is_saved_again(tmp_path):
    try:
        path = huggingface_hub.hf_hub_download(MODEL, "model.safetensors")
    except LocalEntryNotFoundError as error:
        pytest.skip(f"needs a network to fetch {MODEL}: {error}")
    expected = load_file(path)
    folder = path.removesuffix("model.safetensors")
    loaded, halves = gpuferry.load(folder), gpuferry.load(path, dtype="float16")
    gpuferry.save(tmp_path / "saved", loaded, wait=False).result()
    saved = load_file(tmp_path / "saved")
    assert len(expected) > 100 and loaded.keys() == saved.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_array_equal(fetch(loaded[name]), array, name, strict=True)
        np.testing.assert_array_equal(saved[name], array, name, strict=True)
        half = array.astype("float16") if array.dtype.kind == "f" else array
        np.testing.assert_array_equal(fetch(halves[name]), half, name, strict=True)
