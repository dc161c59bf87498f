"""Appearance. Most tests use a stand-in network, whose tokens are known; those marked `real` need the extra."""

import hashlib
import http.server
import importlib.util
import itertools
import json
import subprocess
import sys
import threading
from functools import partial

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_clusterseg as cs
from napari_clusterseg.features.choosing import appearance as choosing
from napari_clusterseg.features.pretrained import network, tokens, weights, windows
from napari_clusterseg.features.steps.appearance import Appearance
from napari_clusterseg.features.tile_cache import FeatureTiles
from napari_clusterseg.tiling.grid import Box

from phantoms import blobs, clicks, dice, discs, greys, noisy

real = pytest.mark.skipif(not importlib.util.find_spec("timm"), reason="needs napari-clusterseg[pretrained]")
BY_APPEARANCE = {"differ_by": "appearance"}


class StandIn:
    """A token is the mean and the deviation of each colour in its square, plus `bias` in every second pass."""

    stride = 4

    def __init__(self):
        self.pictures, self.bias = [], 0

    def tokens(self, picture):
        self.pictures.append(picture)
        squares = picture.reshape(3, picture.shape[1] // 4, 4, -1, 4)
        found = np.concatenate([squares.mean(axis=(2, 4)), squares.std(axis=(2, 4))])
        return np.moveaxis(found, 0, -1) + self.bias * (len(self.pictures) % 2)


@pytest.fixture(autouse=True)
def nothing_kept():
    tokens.TOKENS.clear()
    choosing._AXES.clear()


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("CLUSTERSEG_NETWORKS", str(tmp_path / "networks"))
    return tmp_path / "networks"


@pytest.fixture
def stand_in(store, monkeypatch):
    (store / weights.DEFAULT_NETWORK).mkdir(parents=True)
    (store / weights.DEFAULT_NETWORK / "model.safetensors").touch()
    net = StandIn()
    monkeypatch.setattr(weights, "check_extra", lambda: None)
    monkeypatch.setattr(tokens, "position_axes", lambda _: np.zeros((0, 6), "f4"))
    monkeypatch.setattr(network, "device", lambda: "cpu")
    monkeypatch.setattr(network, "loaded", lambda *_: net)
    return net


def added_features(image, box=None, **settings):
    """The step, and the planes that it adds over a box."""
    predictor = cs.segment(image, cs.IncompleteKMeans(n_classes=2, **BY_APPEARANCE, **settings)).assembler.predictor
    tiles = FeatureTiles(predictor.masked, predictor.extractor, predictor.bias_field, (0, 0, 0))
    tile, step = tiles.at(box or predictor.masked.whole()), predictor.extractor.find(Appearance)
    return step, tile.features[-len(step.components) :].reshape(-1, *tile.batch.dims[2:])


def test_features_are_the_components_of_the_tokens_enlarged(stand_in):
    image = noisy(60.0 * blobs(3, (80, 120)), 9)
    step, found = added_features(image, network_scale=4)
    low, high = step.backbone.low, step.backbone.high
    grey = (image.clip(low, high) - low) / (high - low)
    whole = StandIn().tokens(np.stack([grey] * 3))
    means, values = whole[..., 0], np.moveaxis(whole @ step.components.T - step.offsets, -1, 0)
    slopes = np.zeros_like(values)
    for y, x in itertools.product(range(1, 19), range(1, 29)):
        near = values[:, y - 1 : y + 2, x - 1 : x + 2].repeat(4, 1).repeat(4, 2).reshape(len(values), -1)
        scatter = np.cov(grey[4 * y - 4 : 4 * y + 8, 4 * x - 4 : 4 * x + 8].ravel(), near, bias=True)
        slopes[:, y, x] = scatter[0, 1:] / (scatter[0, 0] + 0.03**2)
    enlarged = partial(ndimage.zoom, zoom=(1, 4, 4), order=1, mode="nearest", grid_mode=True)
    expected = enlarged(values - slopes * means) + enlarged(slopes) * grey
    np.testing.assert_allclose(found[:, 8:-8, 8:-8], expected[:, 8:-8, 8:-8], atol=1e-3)


def test_features_do_not_depend_on_the_tile(stand_in):
    image = noisy(60.0 * blobs(3, (200, 360)), 9)  # six windows
    found = added_features(image, network_scale=4)[1]
    assert np.array_equal(
        added_features(image, Box(0, (0, 131, 7), (1, 170, 301)), network_scale=4)[1], found[:, 131:170, 7:301]
    )


@pytest.mark.parametrize("width", [280, 3000])
def test_what_depends_on_the_window_gives_way_to_what_does_not(stand_in, width):
    stand_in.bias = np.array([0, 0, 0, 0, 0, 3])
    truth = blobs(2, (100, width))
    method = cs.IncompleteKMeans(n_classes=2, network_scale=4, **BY_APPEARANCE)
    assert cs.metrics.accuracy(cs.segment(noisy(80.0 * truth, 8), method).labels, truth) > 0.95


def test_windows_that_disagree_fade_into_each_other(stand_in):
    stand_in.bias = 1
    plane = added_features(noisy(np.tile([0, 1], (40, 140)), 0.001), network_scale=4)[1][0]
    assert len(stand_in.pictures) == 2
    assert np.abs(np.diff(plane, axis=1)).max() < np.ptp(plane) / 20


@pytest.mark.parametrize("count", [1, 2, 39, 40, 41, 74, 75, 109, 1000])
def test_windows_cover_an_axis_and_overlap(count):
    spans = windows.TokenAxis(0, 7 * count, count).spans
    assert (spans[0].start, spans[-1].stop) == (0, count) and max(map(len, spans)) <= 40
    assert all(first.stop - second.start >= 6 for first, second in itertools.pairwise(spans))


def test_every_method_works_and_its_model_gives_the_same_labels(stand_in, kind):
    image, truth = greys(3, 8)
    result = cs.segment(image, kind(n_classes=3, **BY_APPEARANCE))
    assert cs.metrics.accuracy(result.labels, truth) > 0.9
    model = cs.Model.from_json(result.model.to_json())
    assert np.array_equal(cs.segment(image, model).labels, result.labels)
    assert len(stand_in.pictures) == 1
    assert result.split(2).n_classes == 4


def test_connected_regions(stand_in, regional):
    truth = 1 + discs((96, 96), [(48, 48)], 25)
    result = cs.segment(noisy(80.0 * truth, 3), regional(n_classes=2, connected=True, **BY_APPEARANCE))
    assert cs.metrics.accuracy(result.labels, truth) > 0.95


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize(
    ("axes", "channels", "dtype"),
    [("yx", 0, "u2"), ("yxc", 2, "f4"), ("yxc", 3, "u1"), ("yxc", 9, "i2"), ("zyx", 0, "u1"), ("tyx", 0, "f8")],
)
def test_seeds_on_every_kind_of_image(stand_in, axes, channels, dtype, refine):
    truth = blobs(2, (64, 72) if axes[0] == "y" else (6, 64, 72))
    image = noisy(40.0 * (truth[..., None] + np.arange(channels) % 3 if channels else truth) + 20, 4).astype(dtype)
    method = cs.CompetitiveAgglomeration(refine=refine, **BY_APPEARANCE)
    assert (cs.segment(image, method, axes=axes, seeds=clicks(truth)).labels == truth).mean() > 0.9
    assert len(stand_in.pictures) == (1 if axes[0] == "y" else 6)
    assert all(picture.std() > 0.1 for picture in stand_in.pictures)


@pytest.mark.parametrize("shape", [(1, 50), (50, 1), (3, 3), (20, 1, 20)])
def test_tiny_and_constant_images(stand_in, shape):
    method = cs.IncompleteKMeans(**BY_APPEARANCE)
    assert (cs.segment(np.full(shape, 7.0), method).labels == 1).all()
    assert cs.segment(noisy(np.zeros(shape), 1), method).labels.min() == 1


def test_masked_pixels_affect_nothing(stand_in):
    image, truth = greys(2, 10)
    mask, method = discs(truth.shape, [(60, 60)], 45) > 0, cs.CompetitiveAgglomeration(**BY_APPEARANCE)
    one, other = (
        cs.segment(np.where(mask, image, outside), method, mask=mask, seeds=clicks(truth * mask)).labels
        for outside in (1e4, np.nan)
    )
    assert np.array_equal(one, other) and len(stand_in.pictures) == 1


def test_a_lazy_image_in_blocks_gets_the_labels_of_memory(stand_in, small_blocks):
    image, truth = greys(3, 25, shape=(200, 230))
    method = cs.CompetitiveAgglomeration(network_scale=4, **BY_APPEARANCE)
    expected, lazy = (cs.segment(one, method, seeds=clicks(truth)) for one in (image, da.from_array(image, 50)))
    assert np.array_equal(lazy.labels.compute(), expected.labels)
    assert len(stand_in.pictures) == 4


@pytest.mark.parametrize("shape", [(400, 400), (24, 90, 100)])
def test_an_image_too_large_to_sample_whole_is_seen_in_full_windows(stand_in, monkeypatch, shape):
    monkeypatch.setattr("napari_clusterseg.features.sampling.patch_sample.MOST_PIXELS", 2**16)
    image, truth = greys(2, 10, shape=shape)
    model = cs.fit([image], cs.IncompleteKMeans(n_classes=2, network_scale=5, **BY_APPEARANCE))
    assert len(stand_in.pictures) <= 24
    assert {picture.shape[1:] for picture in stand_in.pictures} == {(160, 160) if len(shape) == 2 else (72, 80)}
    result = cs.segment(image, model)
    assert (result.labels == truth).mean() > 0.95 and result.split(1).n_classes == 3
    result = cs.segment(image, cs.CompetitiveAgglomeration(**BY_APPEARANCE), seeds=clicks(truth))
    assert (result.labels == truth).mean() > 0.95


def test_the_model_keeps_its_scale_and_follows_the_pixel_size(stand_in):
    image = cs.Image(greys(2, 10)[0], "yx", (1, 1))
    model = cs.fit([image], cs.IncompleteKMeans(n_classes=2, network_scale=8, **BY_APPEARANCE))
    cs.segment(cs.Image(image.data[:64, :96], "yx", (2, 2)), model)
    assert [picture.shape[1:] for picture in stand_in.pictures] == [(64, 64), (64, 96)]


@pytest.mark.parametrize("is_applied", [False, True])
def test_cancel_stops_after_one_pass(stand_in, monkeypatch, is_applied):
    image, job = greys(2, 10, shape=(300, 300))[0], cs.Job()
    plan = cs.IncompleteKMeans(network_scale=2, **BY_APPEARANCE)
    plan = cs.fit([image[:50, :50]], plan) if is_applied else plan
    stand_in.pictures.clear()
    monkeypatch.setattr(stand_in, "tokens", lambda picture: job.cancel() or StandIn.tokens(stand_in, picture))
    with pytest.raises(cs.CancelledError):
        cs.segment(image, plan, job=job)
    assert len(stand_in.pictures) == 1


def test_kept_tokens_stay_within_their_bound(stand_in, monkeypatch):
    monkeypatch.setattr(tokens.TOKENS, "most", 100_000)
    cs.segment(greys(2, 10, shape=(300, 300))[0], cs.IncompleteKMeans(network_scale=2, **BY_APPEARANCE))
    assert 0 < tokens.TOKENS.size <= 100_000


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"pip install .napari-clusterseg\[pretrained\]"):
        cs.segment(greys()[0], cs.IncompleteKMeans(**BY_APPEARANCE))


@pytest.mark.parametrize("name", ["../weights.a", "hf-hub:someone/net.a", "local-dir:net.a", "resnet18", "a.b/c"])
def test_a_model_can_name_nothing_but_a_network_of_timm(stand_in, name):
    saved = cs.fit([greys()[0]], cs.IncompleteKMeans(**BY_APPEARANCE)).to_json()
    with pytest.raises(ValueError, match="pattern"):
        cs.Model.from_json(saved.replace(weights.DEFAULT_NETWORK, name))


# With the extra


@pytest.fixture
def hub(store, tmp_path, monkeypatch):
    """A local server in place of Hugging Face, which lists what it is `asked`, and an empty cache."""
    import huggingface_hub

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.command)
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(server.content)))
            self.send_header("ETag", hashlib.sha256(server.content).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.content)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.content = [], 200, bytes(3_000_000)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_, **__: f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        network.loaded.cache_clear()
        yield server
        server.shutdown()


@real
def test_a_download_is_announced_followed_and_made_once(hub):
    assert "(88 MB)" in weights.needed_download(weights.DEFAULT_NETWORK).question and not hub.asked
    assert "net.a (3 MB)" in weights.needed_download("net.a").question
    shares = []
    for _ in range(2):
        assert (
            cs.install_network("net.a", job=cs.Job(lambda _, share: shares.append(share))).read_bytes() == hub.content
        )
    assert hub.asked.count("GET") == 1 and len(shares) > 2 and shares == sorted(shares) and shares[-1] == 1


@real
def test_a_wrong_cancelled_or_failed_download_leaves_nothing(hub, store):
    with pytest.raises(OSError, match="published hash"):
        cs.install_network()
    job = cs.Job(lambda _, share: share and job.cancel())
    with pytest.raises(cs.CancelledError):
        cs.install_network("net.a", job=job)
    hub.status = 404
    with pytest.raises(OSError, match="--folder"):
        cs.install_network()
    assert not [path for path in store.rglob("*") if path.is_file()]


@real
@pytest.mark.parametrize("connected", [False, True])
def test_a_model_downloads_nothing(hub, connected):
    image = greys()[0]
    saved = json.loads(cs.fit([image], cs.MeanShiftWard(connected=connected)).to_json())
    saved["method"] |= {"network": "net.a", **BY_APPEARANCE}
    for use in (cs.segment, cs.fit):
        with pytest.raises(ValueError, match=r"clusterseg network net\.a"):
            use(image, cs.Model.from_json(json.dumps(saved)))
    assert not hub.asked


@real
@pytest.mark.parametrize("name", ["test_resnet.r160_in1k", "test_convnext.r160_in1k", "test_vit.r160_in1k"])
def test_other_backbones_from_a_folder(hub, tmp_path, name):
    import timm
    from safetensors.torch import save_file

    def install():
        save_file(timm.create_model(name).state_dict(), tmp_path / "model.safetensors")
        cs.install_network(name, tmp_path)

    install()
    image, truth = greys(2, 8)
    result = cs.segment(image, cs.CompetitiveAgglomeration(network=name, **BY_APPEARANCE), seeds=clicks(truth))
    assert (result.labels == truth).mean() > 0.95 and not hub.asked
    with pytest.raises(ValueError, match="hash"):
        cs.install_network(folder=tmp_path)
    install()
    network.loaded.cache_clear()
    with pytest.raises(ValueError, match="hash"):
        cs.segment(image[1:], result.model)


def mosaic(seed=0, side=224):
    """Grass and gravel with the same histogram."""
    truth, rng = blobs(2, (side, side), seed, size=30), np.random.default_rng(seed)
    y, x = rng.integers(0, 512 - side, 2)
    parts = [load()[y : y + side, x : x + side] for load in (data.grass, data.gravel)]
    ranks = [part.argsort(axis=None).argsort().reshape(part.shape) / part.size for part in parts]
    return np.where(truth == 1, *ranks), truth


@real
def test_tokens_are_those_of_timm():
    import timm
    import torch

    path, picture = cs.install_network(), np.moveaxis(data.astronaut()[:70, 200:298], -1, 0).astype("f4") / 255
    model = timm.create_model(
        weights.DEFAULT_NETWORK, pretrained=True, pretrained_cfg_overlay={"file": path}, dynamic_img_size=True
    ).eval()
    scaled = (picture.T - np.float32([0.485, 0.456, 0.406])) / np.float32([0.229, 0.224, 0.225])
    with torch.no_grad():
        last = model.forward_features(torch.from_numpy(scaled.T.copy())[None])[0, 5:].numpy()
    expected = (last - last.mean(axis=1, keepdims=True)) / last.std(axis=1, keepdims=True)
    found = network.loaded(weights.DEFAULT_NETWORK, weights.sha256_of(path), "cpu").tokens(picture)
    np.testing.assert_allclose(found[..., -384:].reshape(35, 384), expected, atol=0.01)


@real
def test_the_network_tells_apart_what_filters_do_not():
    (image, truth), (other, other_truth) = mosaic(0), mosaic(1)
    scores = []
    for settings in ({}, BY_APPEARANCE):
        result = cs.segment(image, cs.CompetitiveAgglomeration(**settings), seeds=clicks(truth))
        scores.append([dice(truth, result.labels), dice(other_truth, cs.segment(other, result.model).labels)])
    assert min(scores[1]) > max(0.85, max(scores[0]) + 0.05), scores
    assert dice(truth, cs.segment(image, cs.IncompleteKMeans(n_classes=2, **BY_APPEARANCE)).labels) > 0.85


@real
def test_borders_stay_sharp(kind):
    truth = 1 + discs((96, 96), [(30, 30), (60, 70), (75, 20)], 11)
    seeds = clicks(truth) if kind.takes_seeds else None
    method = kind(n_classes=2, network_scale=10, **BY_APPEARANCE)
    assert (cs.segment(noisy(80.0 * truth, 6), method, seeds=seeds).labels == truth).mean() > 0.99


@real
def test_workers_of_a_cluster_give_the_labels_of_memory(small_blocks, tmp_path):
    from distributed import Client, LocalCluster

    image, truth = mosaic(side=128)
    result = cs.segment(image, cs.CompetitiveAgglomeration(network_scale=8, **BY_APPEARANCE), seeds=clicks(truth))
    with LocalCluster(n_workers=1, dashboard_address=None, host="127.0.0.1") as cluster, Client(cluster):
        cs.write(tmp_path / "labels.ome.zarr", cs.segment(da.from_array(image, 50), result.model))
    assert (
        np.mean(np.asarray(cs.read(tmp_path / "labels.ome.zarr").data) == cs.segment(image, result.model).labels)
        > 0.999
    )


@real
def test_a_gpu_agrees_with_the_cpu(monkeypatch):
    if network.device() == "cpu":
        pytest.skip("needs a GPU")
    image, truth = mosaic()
    method = cs.CompetitiveAgglomeration(**BY_APPEARANCE)
    on_gpu = cs.segment(image, method, seeds=clicks(truth)).labels
    monkeypatch.setenv("CLUSTERSEG_DEVICE", "cpu")
    assert (cs.segment(image, method, seeds=clicks(truth)).labels == on_gpu).mean() > 0.998


@real
def test_the_defaults_do_not_import_torch():
    code = "import sys, numpy, napari_clusterseg as cs; cs.segment(numpy.eye(30), cs.IncompleteKMeans());"
    subprocess.run(
        [sys.executable, "-c", code + "assert not {'torch', 'huggingface_hub'} & {*sys.modules}"], check=True
    )
