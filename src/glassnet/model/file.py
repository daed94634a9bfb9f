"""The model file: safetensors arrays with a versioned JSON description. docs/model-file.md gives the format."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors
import safetensors.numpy

import glassnet
from glassnet.errors import InputError
from glassnet.files.atomic import PathLike, atomic_write
from glassnet.model.schema import pack, unpack
from glassnet.nn.layers import Arrays
from glassnet.nn.network import Network

if TYPE_CHECKING:
    from glassnet.model.fitted import Model

VERSION = 2
MOST_BYTES = 4 << 30
MOST_DESCRIPTION_BYTES = 90_000_000  # safetensors reads no header over 100 MB

_KEY = "glassnet"
_ARRAY_TYPES = {"F32", "F64", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "BOOL"}


def save_model(model: "Model", path: PathLike) -> None:
    """Write a fitted model. A failure leaves any older file as it was."""
    arrays: Arrays = {}
    description = {"kind": "model", "task": model.task, "target_kind": model.target.kind}
    parts = (
        "encoding",
        "target",
        "settings",
        "asked",
        "seed",
        "rows",
        "temperature",
        "fingerprint",
        "seen",
        "time_name",
        "group_name",
        "score",
        "line_shares",
        "calibration",
    )
    packed = {part: pack(getattr(model, part), part, arrays) for part in parts}
    histories = [history.describe() for history in model.histories]
    _write(path, description | packed | {"histories": histories}, [*model.members, *model.rangers], arrays)


def save_network(network: Network, path: PathLike) -> None:
    """Write a hand-built network."""
    _write(path, {"kind": "network"}, [network], {})


def load_file(path: PathLike) -> "Model | Network":
    """Read whichever of the two a file holds. Nothing in the file is ever run."""
    description, arrays = _read(path)
    try:
        stated = description.pop("checksum", None)
        if (stated or description["version"] > 1) and stated != checksum(description, arrays):
            raise ValueError("its contents do not match its checksum. Copy it again")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("some of its numbers are not finite")
        networks = _restore_networks(description["networks"], arrays)
        if description["kind"] == "network":
            (network,) = networks
            return network
        return _restore_model(description, networks, arrays)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is a damaged model file: {cause[:300]}.") from error


def load_model(path: PathLike) -> "Model":
    """Read a model that was trained on a table."""
    model = load_file(path)
    if isinstance(model, Network):
        raise InputError(f"{path} holds a hand-built network, which knows no column names. Use it from Python.")
    return model


def checksum(description: dict[str, Any], arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(description, separators=(",", ":")).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype} {list(arrays[name].shape)}".encode())
        digest.update(arrays[name].reshape(-1).data)
    return digest.hexdigest()


def _write(path: PathLike, description: dict[str, Any], networks: list[Network], arrays: Arrays) -> None:
    description = {"version": VERSION, "written_by": glassnet.__version__} | description
    description["networks"] = [network.describe() for network in networks]
    for place, network in enumerate(networks):
        arrays |= {f"networks.{place}.{name}": array for name, array in network.arrays().items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"Some weights are not finite, so {path} was not written. Train again at a lower rate.")
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    text = json.dumps(description | {"checksum": checksum(description, arrays)}, separators=(",", ":"))
    if len(json.dumps(text)) > MOST_DESCRIPTION_BYTES or sum(array.nbytes for array in arrays.values()) > MOST_BYTES:
        raise InputError(f"The model is too large for a model file, so {path} was not written.")
    contents = safetensors.numpy.save(arrays, {_KEY: text})
    with atomic_write(path) as file:
        file.write(contents)


def _read(path: PathLike) -> tuple[dict[str, Any], Arrays]:
    location = Path(path).expanduser()
    if not location.is_file():
        raise InputError(f"There is no model file {path}." + (" That is a folder." if location.is_dir() else ""))
    if location.stat().st_size > MOST_BYTES + MOST_DESCRIPTION_BYTES:
        raise InputError(f"{path} is larger than any model file: the limit is {MOST_BYTES >> 30} GB.")
    with location.open("rb") as start:
        ours = _KEY.encode() in start.read(64)
    try:
        with safetensors.safe_open(location, framework="numpy") as file:
            description = json.loads((file.metadata() or {})[_KEY])
            version, names = description["version"], file.keys()
            if version in (1, VERSION) and all(file.get_slice(name).get_dtype() in _ARRAY_TYPES for name in names):
                return description, {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, ValueError, TypeError, KeyError, RecursionError) as error:
        if ours:
            raise InputError(f"{path} is a damaged model file: it may have been cut short. Copy it again.") from error
        raise InputError(f"{path} is not a glassnet model file. `glassnet train` makes one.") from error
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} comes from a newer glassnet: its format is version {version}, and this one reads up to "
            f"{VERSION}. Upgrade glassnet to load it."
        )
    raise InputError(f"{path} is a damaged model file: its version or the type of an array is unknown.")


def _restore_networks(descriptions: list[dict[str, Any]], arrays: Arrays) -> list[Network]:
    by_network: dict[str, Arrays] = {}
    for name, array in arrays.items():
        if name.startswith("networks."):
            _, place, own_name = name.split(".", 2)
            by_network.setdefault(place, {})[own_name] = array
    if not 1 <= len(descriptions) <= max(len(by_network), 1):
        raise ValueError("its networks do not match its arrays")
    return [Network.restore(about, by_network.get(str(place), {})) for place, about in enumerate(descriptions)]


def _restore_model(description: dict[str, Any], networks: list[Network], arrays: Arrays) -> "Model":
    # Imported here, so that loading a hand-built network does not pay for Polars.
    from glassnet.data.encoding import Encoding
    from glassnet.model.fitted import Model, Score
    from glassnet.model.intervals import RangeCalibration
    from glassnet.model.recognition import SeenRows
    from glassnet.model.settings import Settings
    from glassnet.model.target import TARGET_KINDS, TARGETS
    from glassnet.nn.history import History

    def part(name: str, kind: Any) -> Any:
        return unpack(kind, description[name], name, arrays)

    description = {
        "line_shares": [],
        **dict.fromkeys(["calibration", "seen", "time_name", "group_name"]),
        "target_kind": TARGETS[description["task"]].kind,
    } | description
    shares, count = part("line_shares", list[float]), len(description["histories"])
    model = Model(
        encoding=part("encoding", Encoding),
        target=part("target", TARGET_KINDS[description["target_kind"]]),
        networks=networks[:count],
        lines=networks[count : count + len(shares)],
        line_shares=shares,
        rangers=networks[count + len(shares) :],
        calibration=part("calibration", RangeCalibration | None),
        histories=[History.restore(history) for history in description["histories"]],
        settings=Settings(**description["settings"]),
        asked=Settings(**description["asked"]),
        seed=part("seed", int),
        rows=part("rows", int),
        temperature=part("temperature", float),
        fingerprint=part("fingerprint", str | None),
        seen=part("seen", SeenRows | None),
        time_name=part("time_name", str | None),
        group_name=part("group_name", str | None),
        score=part("score", Score | None),
    )
    if not (1e-3 < model.temperature < 1e3 and model.rows > 0 and 0 < count <= len(networks) - len(shares)):
        raise ValueError("its temperature, rows or histories are impossible")
    inputs, outputs = model.encoding.width, model.target.outputs
    shapes = [(inputs, outputs)] * len(model.members) + [(inputs + outputs, 2 * outputs)] * len(model.rangers)
    if [(network.inputs, network.widths[-1]) for network in networks] != shapes:
        raise ValueError("its networks do not fit its columns")
    if min(shares, default=0) < 0 or sum(shares) > 1 + 1e-9:
        raise ValueError("the shares of its linear members are impossible")
    return model
