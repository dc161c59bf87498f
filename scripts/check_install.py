"""Check an installed copy: napari lists every widget, and each opens. Run it outside the checkout, with a screen."""

import npe2
from qtpy import API_NAME

from napari_clusterseg.widgets.demo import demo_viewer

viewer, widget = demo_viewer()
widget.run_button.native.click()
widget.session.wait()
assert len(viewer.layers) == 4, widget.runner.status.text()

names = [entry.display_name for entry in npe2.PluginManager.instance()["napari-clusterseg"].contributions.widgets]
for name in names:
    viewer.window.add_plugin_dock_widget("napari-clusterseg", name, tabify=True)
viewer.close()
print(f"{API_NAME}: the demo ran, and {len(names)} widgets opened")
