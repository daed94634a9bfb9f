"""`glassnet export`: a saved model as an ONNX file."""

from pathlib import Path

from glassnet.cli import terminal
from glassnet.cli.arguments import (
    INTERVAL,
    JSON,
    MODEL,
    command,
    option,
)
from glassnet.errors import InputError

_LINES_SHOWN = 40


@command
@MODEL
@option("--out FILE.onnx", "Where to write it. By default, named like MODEL.", Path)
@INTERVAL
@JSON
def export(model_file: Path, out: Path | None, interval: float | None, json: bool) -> None:
    """Write a model as ONNX, with its column handling, so that it runs with no Python.

    \b
    Example:
      glassnet export penguins.glassnet --out penguins.onnx
    """
    from glassnet.export import write_onnx
    from glassnet.files.atomic import check_output
    from glassnet.model.file import load_file

    loaded = load_file(model_file)
    if out is None:
        out = Path(f"{model_file.stem}.onnx")
        if out.exists():
            raise InputError(f"{out} exists already. To replace it, or to choose another name, give --out.")
    check_output(out, model_file)
    converted = write_onnx(loaded, out, interval)

    inputs, outputs = (
        {value.name: value.doc_string for value in values} for values in (converted.graph.input, converted.graph.output)
    )
    if json:
        terminal.print_json({"file": str(out), "inputs": inputs, "outputs": outputs})
        return
    for title, described in (("Inputs", inputs), ("Outputs", outputs)):
        terminal.say(title, style="bold")
        for name, about in list(described.items())[:_LINES_SHOWN]:
            terminal.say(f"  {name}: {about}")
        if len(described) > _LINES_SHOWN:
            terminal.say(f"  and {len(described) - _LINES_SHOWN:,} more; --json lists them all")
    terminal.say(f"\nSaved {out}.")
