"""Models of format 1, rewritten in today's. Format 2 lacks only fields that have defaults."""

from typing import Any

Fields = dict[str, Any]
_SMALLEST_REGION = 20
_AS_IN_FORMAT_1 = {"spectral-affinity": {"graph": "pixels"}, "incomplete-kmeans": {"keep_decided": False}}


def from_format_1(old: Fields) -> Fields:
    """Format 1 did not record its input, so such a model takes values and pixels as they come."""
    method, space = old["method"], old["space"]
    new = {
        "method": method | {"normalise": "none", "ignore_fill": False} | _AS_IN_FORMAT_1.get(method["name"], {}),
        "spread": old["spread"],
        "classes": old["classes"],
    }
    if space is None:
        return new
    clusters, edits = old["clusters"], old["edits"]
    if space["pattern"] == "scales":
        space, clusters, edits = _without_prior_feature(space, clusters, edits)
    return new | {
        "extractor": _extractor(space),
        "classifier": _classifier(clusters, method),
        "edits": list(map(_edit, edits)),
    }


def _extractor(space: Fields) -> Fields:
    steps: list[Fields] = []
    if space["levels"]:
        steps.append({"kind": "ranks", "levels": space["levels"]})
    if space["shading"] or space["bleaching"]:
        steps.append({"kind": "flat field", "shading": space["shading"], "bleaching": space["bleaching"]})
    if space["stains"]:
        steps.append({"kind": "stain unmixing", "matrix": space["stains"]})
    elif space["colour"] != "channels":
        steps.append({"kind": "colour space", "space": space["colour"]})
    if space["knees"]:
        steps.append({"kind": "log compression", "knees": space["knees"]})
    if space["mix"]:
        steps.append({"kind": "projection", "matrix": space["mix"]})
    steps += {
        "none": [],
        "texture": [{"kind": "texture"}],
        "dark lines": [{"kind": "ridges", "lines": "dark"}],
        "bright lines": [{"kind": "ridges", "lines": "bright"}],
        "scales": [{"kind": "multiscale"}],
    }[space["pattern"]]
    if space["metric"]:
        steps.append({"kind": "projection", "matrix": space["metric"]})
    intensity = {name: space[name] for name in ("low", "high", "zero", "gain")}
    return {"intensity": intensity, "steps": steps, "smoothing": space["smoothing"]}


def _without_prior_feature(space: Fields, clusters: Fields, edits: list[Fields]) -> tuple[Fields, Fields, list[Fields]]:
    """A seeded model's last feature was 0 everywhere, and a centre's place along it stood for its class's prior."""

    def cut(rows: list[list[float]] | None) -> list[list[float]] | None:
        return rows and [row[:-1] for row in rows]

    offsets = [row[-1] ** 2 for row in clusters["centres"]]
    return (
        space | {"metric": space["metric"][:-1]},
        clusters | {name: cut(clusters[name]) for name in ("centres", "initial", "surviving")} | {"offsets": offsets},
        [edit | {"centres": cut(edit["centres"])} for edit in edits],
    )


def _classifier(clusters: Fields, method: Fields) -> Fields:
    centres = {name: clusters.get(name) for name in ("centres", "owners", "noise", "offsets")}
    if "embedding" in clusters:
        embedding = clusters["embedding"].copy()
        embedding["n_features"] = embedding.pop("features")
        return {
            "kind": "spectral embedding",
            "embedding": embedding,
            "exemplars": clusters["exemplars"],
            "classes": centres,
        }
    if "bandwidth" in clusters:
        return {
            "kind": "regions",
            "filter": _filter(clusters, method),
            "prototypes": clusters["centres"],
            "owners": clusters["owners"],
            "pixels": centres,
        }
    if "initial" in clusters:
        centres["stages"] = {"initial clusters": clusters["initial"], "surviving clusters": clusters["surviving"]}
    if clusters.get("shapes"):
        return {"kind": "nearest subspace", "shapes": clusters["shapes"], **centres}
    return {"kind": "nearest centre", **centres}


def _filter(clusters: Fields, method: Fields) -> Fields:
    pilot = {"factors": clusters["pilot"], "axes": clusters["pilot_axes"], "by_hue": clusters["by_hue"]}
    return {
        "bandwidth": clusters["bandwidth"],
        "radius": method["spatial_radius"],
        "min_size": method["min_size"] or _SMALLEST_REGION,
        "gaussian": method.get("kernel") == "gaussian",
        "pilot": pilot if clusters["pilot"] else None,
        **{name: method[name] for name in ("grouping", "exact", "max_iterations")},
    }


def _edit(edit: Fields) -> Fields:
    if edit["centres"] is None:
        return {"kind": "relabelling", "numbers": {edit["source"]: edit["targets"][0]}}
    return {"kind": "split", **edit}
