import io
import json
import zipfile

MISSING = object()


def changed(data, path, value):
    """The run file, with one value of its `run.json` replaced."""
    source, packed = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    place = contents = json.loads(source.read("run.json"))
    for key in path[:-1]:
        place = place[key]
    if value is MISSING:
        del place[path[-1]]
    else:
        place[path[-1]] = value
    with zipfile.ZipFile(packed, "w") as archive:
        for name in source.namelist():
            archive.writestr(
                name, json.dumps(contents) if name == "run.json" else source.read(name)
            )
    return packed.getvalue()
