import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from sklearn.pipeline import make_pipeline

import sk_eventdet as ed


def encoder(**options):
    frames = ed.VideoDecoder(), ed.FrameSampler(step_seconds=5)
    return make_pipeline(*frames, ed.FrameEmbedding(**options), ed.MeanPooling())


def test_pretrained_dinov2_gives_its_own_pooled_output(footage):
    encoded = encoder().fit_transform(footage.clips[:2])
    name = "facebook/dinov2-small"
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name)
    frame = next(ed.VideoDecoder().transform(footage.clips[:1])[0, 0].chunks()).frames[0]
    with torch.inference_mode():
        expected = model(**processor(frame, return_tensors="pt")).pooler_output[0].numpy()
    np.testing.assert_allclose(encoded[0], expected / np.linalg.norm(expected), atol=1e-4)
    assert encoded[0] @ encoded[1] < 0.98


def test_new_weights_in_a_local_folder_give_new_features(footage, tmp_path):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    transformers.AutoImageProcessor.from_pretrained("facebook/dinov2-small").save_pretrained(
        tmp_path
    )
    encoded = []
    for seed in range(2):
        torch.manual_seed(seed)
        transformers.ResNetModel(config).save_pretrained(tmp_path)
        encoded.append(encoder(model=tmp_path).fit_transform(footage.clips[:1])[0])
    assert np.shape(encoded) == (2, 16)
    assert encoded[0] @ encoded[1] < 0.99


def test_a_missing_extra_is_named(footage, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match="extra 'deep'"):
        encoder(model="any/other").fit(footage.clips[:1])


def test_the_core_never_imports_torch():
    program = (
        "import sys, sk_eventdet as ed\n"
        "[getattr(ed, name) for name in ed.__all__]\n"
        "ed.make_event_detector(), ed.FrameEmbedding()\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
