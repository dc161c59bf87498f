"""Redraw docs/images, or only the pictures named. Needs a screen, or else:

xvfb-run -a -s "-screen 0 1600x1100x24" python scripts/pictures.py [NAME ...]
"""

import re
import sys
import tempfile
from pathlib import Path

import dask.array as da
import napari
import nibabel
import numpy as np
from PIL import Image, ImageDraw
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QScrollArea
from scipy import ndimage
from skimage import data

import napari_clusterseg as cs
from napari_clusterseg.cli.demo import picture_of_stages
from napari_clusterseg.engine.drawing import as_rgb, tinted
from napari_clusterseg.project import recovery
from napari_clusterseg.widgets.controller import steps
from napari_clusterseg.widgets.demo import open_workspace
from napari_clusterseg.widgets.layers import inputs
from napari_clusterseg.widgets.layers.regions import add_shapes

FOLDER = Path(__file__).parents[1] / "docs" / "images"
ORANGE, BLUE, SIDE = "#e69f00", "#0072b2", 500
# In scikit-image's immunohistochemistry.
GLAND_CLICKS = [
    (285, 97),
    (352, 266),
    (420, 104),
    (255, 367),
    (228, 172),
    (472, 358),
    (346, 335),
    (121, 293),
    (160, 195),
]
STROMA_CLICKS = [(259, 115), (368, 369), (184, 285)]


def stages():
    tissue, clicks = (
        data.immunohistochemistry(),
        cs.Seeds([(100, 100), (200, 330), (300, 250), (400, 440)], [1, 1, 2, 2]),
    )
    runs = (
        (tissue, cs.IncompleteKMeans(n_classes=3), None),
        (data.coffee(), cs.MeanShiftWard(connected=True), None),
        (data.camera(), cs.AdaptiveMeanShift(connected=True), None),
        (tissue, cs.CompetitiveAgglomeration(), clicks),
        (data.astronaut(), cs.SpectralAffinity(n_classes=5), None),
    )
    for image, method, seeds in runs:
        picture = picture_of_stages(cs.segment(image, method, seeds=seeds))
        picture.thumbnail((1400, 1400))
        picture.save(FOLDER / f"{method.slug}.jpg", quality=82)


def examples():
    """Run the code of docs/gallery.md, and draw each picture from the `objects` or else the `result` above it."""
    page, variables = (FOLDER.parent / "gallery.md").read_text("utf-8"), {}
    for code, name in re.findall(r"```python\n(.*?)```\n\n(?:!\[.*?\]\(images/(.*?)\))?", page, re.DOTALL):
        exec(code, variables)
        if name:
            result = variables["result"]
            rgb = as_rgb(np.atleast_3d(result.image.data), bool(result.image.colour))
            labels = np.asarray(variables.pop("objects", result).labels)
            picture = Image.fromarray(np.hstack([rgb, np.full((len(rgb), 8, 3), 255, "u1"), tinted(rgb, labels)]))
            picture.thumbnail((760, 760))
            picture.save(FOLDER / name, quality=78, optimize=True)


class Studio:
    """A viewer with the workspace, and the few steps that the pictures need."""

    def __init__(self, add_images):
        self.viewer = napari.Viewer()
        self.viewer.window.resize(1360, 860)
        add_images(self.viewer)
        self.widget = open_workspace(self.viewer)
        self.session, self.workspace = self.widget.session, self.widget.workspace

    def settle(self):
        for _ in range(2):
            self.session.wait()
            QTest.qWait(400)

    def segment(self, *names, **settings):
        self.widget.form.show(cs.IncompleteKMeans(n_classes=len(names), **settings))
        self.widget.segment()
        self.settle()
        for number, name in enumerate(names, 1):
            steps.rename(self.workspace, number, name)

    def colour(self, *colours):
        for number, colour in enumerate(colours, 1):
            steps.restyle(self.workspace, number, colour=colour)

    def unfold(self, section):
        section.native.expand()
        self.settle()

    def shot(self, canvas_only=False):
        self.settle()
        self.viewer.reset_view(margin=0.02)
        self.settle()
        return Image.fromarray(self.viewer.screenshot(canvas_only=canvas_only, flash=False)[..., :3])

    def save(self, name, picture=None):
        (picture or self.shot()).save(FOLDER / f"{name}.jpg", quality=80, optimize=True)
        self.viewer.close()


def grabbed(widget):
    with tempfile.TemporaryDirectory() as folder:
        widget.grab().save(f"{folder}/widget.png")
        return Image.open(f"{folder}/widget.png").convert("RGB")


def tissue(viewer):
    viewer.open_sample("napari-clusterseg", "tissue")


def workspace():
    studio = Studio(tissue)
    studio.segment("stain", "counterstain", "glass")
    studio.colour(ORANGE, BLUE)
    studio.unfold(studio.widget.clusters)
    studio.save("viewer")


def gallery():
    studio = Studio(lambda viewer: viewer.open_sample("napari-clusterseg", "photograph"))
    studio.widget.form.show(cs.IncompleteKMeans(n_classes=4))
    studio.shot()
    studio.widget.compare()
    (dialog := studio.widget.gallery.pictures.window()).resize(1300, 620)
    studio.settle()
    studio.save("gallery", grabbed(dialog))


def correcting():
    studio = Studio(tissue)
    studio.segment("gland", "stroma")
    studio.session.outputs.draw_as("filled")
    before = studio.shot(canvas_only=True)
    clicks = {"gland": GLAND_CLICKS, "stroma": STROMA_CLICKS}
    for name, places in clicks.items():
        studio.session.seeds.add(cs.Seeds(places, [name] * len(places)))
    studio.session.use_tool("click")
    after, panel = studio.shot(canvas_only=True), grabbed(studio.widget.native)
    picture = Image.new("RGB", (2 * (SIDE + 8) + panel.width, SIDE + 46), panel.getpixel((0, 0)))
    captions = ("Press Segment", f"Click where it is wrong: {sum(map(len, clicks.values()))} clicks")
    for place, (canvas, caption) in enumerate(zip((before, after), captions, strict=True)):
        picture.paste(canvas.crop(canvas.getbbox()).resize((SIDE, SIDE)), (8 + place * (SIDE + 8), 30))
        ImageDraw.Draw(picture).text((10 + place * (SIDE + 8), 5), caption, font_size=18)
    picture.paste(panel, (2 * (SIDE + 8), 0))
    studio.save("correcting", picture)


def stain():
    def fields(viewer):
        for number, corner in enumerate(((0, 0), (0, 212), (212, 0), (212, 212), (150, 120))):
            field = data.immunohistochemistry()[corner[0] :, corner[1] :][:300, :300]
            viewer.add_image(field, name=f"{number:03}")

    studio = Studio(fields)
    studio.segment("stain", "tissue", "glass")
    studio.colour(ORANGE, BLUE)
    steps.set_measuring(studio.workspace, background=3)
    studio.session.images.step(-1)
    studio.unfold(studio.widget.measuring)
    studio.save("stain")


def brain():
    """A made-up head: folded grey matter on white, two ventricles, and a scalp."""
    rng, (x, y, z) = np.random.default_rng(1), np.ogrid[-90:90, -110:110, -30:30:3]
    folds = ndimage.gaussian_filter(rng.normal(size=(180, 220, 20)), (3.5, 3.5, 1.2))
    depth = 68 * (1 - np.sqrt((x / 68) ** 2 + (y / 88) ** 2 + (z / 80) ** 2))
    under = np.minimum(
        np.minimum(depth, 1.5 * abs(x) + 12 * (abs(y) < 38)), 5 * abs(folds) / folds.std() + depth**2 / 70
    )
    ventricles = ((abs(x) - 7 - y**2 / 110) / 5) ** 2 + (y / 28) ** 2 + (z / 16) ** 2 < 1
    tissues = np.select(
        [(depth < -11), depth < -6, depth < 0, (under < 1.3) | ventricles, under < 5], [0, 150, 10, 40, 115], 175
    )
    scan = ndimage.gaussian_filter(tissues.astype("f4"), (0.7, 0.7, 0)) + rng.normal(0, 7, tissues.shape)
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (("t1", abs(scan).astype("i2")), ("mask", (depth > 0).astype("u1"))):
            nibabel.save(nibabel.Nifti1Image(values, np.diag([1.0, 1, 3, 1])), f"{folder}/{name}.nii.gz")
        studio = Studio(lambda viewer: viewer.open(f"{folder}/t1.nii.gz", plugin="napari-clusterseg"))
        (mask,) = studio.viewer.open(f"{folder}/mask.nii.gz", plugin="napari-clusterseg")
    studio.session.images.go_to(studio.viewer.layers["t1"])
    studio.widget.source.mask.value = mask
    studio.segment("CSF", "grey", "white")
    studio.unfold(studio.widget.measuring)
    studio.save("brain")


def nuclei():
    rng, (y, x) = np.random.default_rng(2), np.mgrid[:300, :420]
    places, movie = [], np.zeros((6, *y.shape))
    while len(places) < 70:
        place = rng.uniform(0, y.shape)
        places += [place] if all(np.hypot(*(place - other)) > 21 for other in places) else []
    for place in places:
        turn, drift, length, brightness = (
            rng.uniform(0, np.pi),
            rng.normal(0, 0.4, 2),
            rng.uniform(11, 15),
            rng.uniform(90, 170),
        )
        for frame, plane in enumerate(movie):
            turned = (y - place[0] - frame * drift[0] + 1j * (x - place[1] - frame * drift[1])) * np.exp(1j * turn)
            plane[(turned.real / length) ** 2 + (turned.imag / 10) ** 2 < 1] = brightness
    movie = ndimage.gaussian_filter(movie, (0, 1.2, 1.2)) + rng.normal(25, 7, movie.shape)
    studio = Studio(lambda viewer: viewer.add_image(movie.clip(0).astype("u1"), name="movie", axis_labels=tuple("tyx")))
    studio.segment("background", "nucleus")
    steps.set_measuring(studio.workspace, objects=(2,))
    studio.unfold(studio.widget.measuring)
    studio.widget.native.findChild(QScrollArea).ensureWidgetVisible(studio.widget.measuring.actions["cut"])
    studio.save("nuclei")


def slide():
    """Six cores on glass, cut from one photograph, as a pyramid that is read on demand."""
    coarse, inside = np.full((1120, 1680, 3), 244, "u1"), np.hypot(*np.ogrid[-256:256, -256:256]) < 245
    corners = [(24 + 560 * row, 24 + 560 * column) for row in range(2) for column in range(3)]
    for turn, (top, left) in enumerate(corners):
        core = np.rot90(data.immunohistochemistry()[:: 1 if turn < 4 else -1], turn)
        coarse[top : top + 512, left : left + 512][inside] = core[inside] * 0.93
    levels = [da.from_array(coarse, (280, 280, 3)).repeat(factor, 0).repeat(factor, 1) for factor in (8, 2, 1)]
    studio = Studio(lambda viewer: viewer.add_image(levels, name="slide", scale=(0.25, 0.25), units=("um", "um")))
    studio.widget.form.show(cs.IncompleteKMeans(n_classes=2, resolution=2))
    steps.switch_method(studio.workspace, cs.CompetitiveAgglomeration)
    inputs.mask_tissue(studio.session)
    studio.widget.store.value = "/slides/slide.labels.ome.zarr"  # only shown
    tumour, stroma = (
        [(100, 150), (160, 195), (400, 320), (220, 400), (380, 110)],
        [(300, 200), (290, 280), (400, 210), (350, 420)],
    )
    for name, places in (("tumour", tumour), ("stroma", stroma)):
        studio.session.seeds.add(cs.Seeds(8 * (np.array(places) + 24), [name] * len(places)))
    outlines = [2 * (np.add(corner, 256) + 262 * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])) for corner in corners]
    names = [row + column for row in "AB" for column in "123"]
    cores = add_shapes(studio.viewer, outlines, ["ellipse"] * 6, names, name="cores", units=("um", "um"), edge_width=8)
    studio.session.images.change(regions=cores)
    studio.unfold(studio.widget.measuring)
    studio.save("slide")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as unsaved:
        recovery.recovery_folder = lambda: Path(tempfile.mkdtemp(dir=unsaved))  # so that no picture offers earlier work
        for draw in (stages, examples, workspace, gallery, correcting, stain, brain, nuclei, slide):
            if draw.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                draw()
