"""Whatever a user does, in whatever order, the layers show the project and nothing raises."""

import numpy as np
import pytest

import napari_clusterseg as cs
from napari_clusterseg.widgets.controller import source, steps

from phantoms import greys

KINDS = (cs.IncompleteKMeans, cs.MeanShiftWard, cs.CompetitiveAgglomeration)


def actions(widget, rng, folder):
    session, workspace, viewer = widget.session, widget.workspace, widget.viewer

    def pick(options):
        return list(options)[rng.integers(len(options))] if len(options) else None

    def place():
        return rng.integers(0, 40, 2)

    def number():
        return pick(workspace.project.names) or 1

    def paint_result():
        if (layer := session.outputs.layer("optimized labels")) is not None:
            layer.paint(place(), number())

    def delete_seed():
        if (layer := session.seeds.layer) is not None and len(layer.data):
            layer.selected_data = {0}
            layer.remove_selected()

    def with_class(step, *arguments):
        return lambda: workspace.project.classes and step(workspace, number(), *arguments)

    def reopen():
        session.catch_up()
        session.projects.save(folder / "work.clusterseg")
        session.projects.open(folder / "work.clusterseg")

    def apply_own_model():
        widget.reuse.save_model(folder / "model.json")
        steps.apply_model(workspace, folder / "model.json")

    return [
        *[widget.segment, session.undo, lambda: session.seeds.ensure().add(place())] * 3,
        *[lambda: session.choose_class(number()), lambda: session.images.step(1), paint_result] * 2,
        lambda: session.strokes.ensure().paint(place(), workspace.chosen),
        lambda: viewer.add_image(greys(3, 8, shape=(40, 40), seed=int(rng.integers(9)))[0]),
        lambda: len(viewer.layers) and viewer.layers.remove(pick(viewer.layers)),
        lambda: len(viewer.layers) and setattr(pick(viewer.layers), "name", "mine"),
        lambda: setattr(viewer.layers.selection, "active", pick(viewer.layers)),
        lambda: setattr(widget.source.mask, "value", pick(widget.source.mask.choices)),
        lambda: setattr(widget.method, "value", pick(KINDS)),
        lambda: setattr(widget.form.controls["n_classes"], "value", pick((0, 2, 3, 5))),
        lambda: setattr(widget.source.axes, "value", pick(("yx", "xy", "y"))),
        lambda: setattr(widget.live, "value", not widget.live.value),
        lambda: workspace.show_extra(pick(("uncertainty", "model alone")), pick((True, False))),
        lambda: steps.set_measuring(workspace, objects=pick(((), (number(),)))),
        lambda: with_class(steps.rename, pick(("a", "b", "class 1")))(),
        *(with_class(steps.split_class), with_class(steps.remove_class), with_class(steps.clean_up, 9, 0, None)),
        *(lambda step=step: step(workspace) for step in (steps.add_class, steps.start_afresh, steps.clear_edits)),
        *(session.redo, delete_seed, reopen, apply_own_model),
    ]


@pytest.mark.parametrize("seed", [8, 19])
def test_the_layers_show_the_project(viewer, open_widget, settle, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(source, "BIG", 1000 if seed % 2 else 10**6)
    rng = np.random.default_rng(seed)
    viewer.add_image(greys(3, 8, shape=(40, 40))[0])
    widget = open_widget()
    session, workspace, possible = widget.session, widget.workspace, actions(widget, rng, tmp_path)
    for step in rng.integers(len(possible), size=70):
        widget.attempt(possible[step])
        if rng.random() < 0.3:
            session.poll()  # and the next step comes while this one is under way
            continue
        assert "Error" not in settle(widget) + widget.measuring.runner.worker.message
        if workspace.key is None:
            continue
        work, names = workspace.work, workspace.project.names
        points, brush, final = session.seeds.layer, session.strokes.layer, session.outputs.layer("optimized labels")
        shown = [] if points is None else list(points.features["class"])
        assert shown == [names[number] for number in work.clicks.numbers]
        assert len(work.strokes) == (0 if brush is None else np.count_nonzero(brush.data))
        if final is not None:
            np.testing.assert_array_equal(final.data, workspace.outcome.edited(work.edits))
