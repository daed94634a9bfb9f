"""`glassnet play`: serves the playground, and opens it in a browser."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from glassnet.cli import terminal
from glassnet.cli.arguments import Reading, reads_table
from glassnet.errors import InputError


@reads_table
def play(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A table of your own to start with.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column to predict. The page can change it.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out; may be repeated.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="By default 8641, or any free port.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your web browser.")] = True,
    *,
    reading: Reading,
) -> None:
    """Watch a network learn in your browser, and step through backpropagation.

    Example:  glassnet play penguins.csv --target species
    """
    import threading
    import webbrowser

    from glassnet.playground.server import HOST, listen, make_server
    from glassnet.playground.state import Given
    from glassnet.playground.tables import TableFile

    if file is None and (target or ignore or reading):
        raise InputError("--target, --ignore and the options for reading a file need a FILE.")
    with listen(port) as listener:
        given = None
        if file is not None:
            options = {**reading, "ignore": ignore} if ignore else reading
            given = Given.opened(TableFile(file, file.name, repr(str(file))), target, options)
        port = listener.getsockname()[1]
        server, address = make_server(port, given), f"http://{HOST}:{port}/"
        try:
            terminal.say(address)
            sys.stdout.flush()
            terminal.note("The playground is at that address. Press Ctrl-C here to stop it.")
            if browser:  # Some browsers do not hand control back until they are closed.
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.run([listener])
        except KeyboardInterrupt:
            terminal.note("The playground has stopped.")
