"""`glassnet play`: serves the playground, and opens it in a browser."""

import sys
from pathlib import Path

import click

from glassnet.cli import terminal
from glassnet.cli.arguments import (
    PATH,
    Reading,
    command,
    option,
    reads_table,
)
from glassnet.errors import InputError


@command
@click.argument("file", type=PATH, required=False)
@option("--target COLUMN", "The column to predict. The page can change it.")
@option("--ignore COLUMN", "Leave a column out; may be repeated.", list)
@option("--port N", "By default 8641, or any free port.", click.IntRange(0, 65535))
@option("--browser/--no-browser", "Open the page in your web browser.", bool, default=True, show_default=True)
@reads_table
def play(
    file: Path | None, target: str | None, ignore: list[str] | None, port: int | None, browser: bool, reading: Reading
) -> None:
    """Watch a network learn in your browser, and step through backpropagation.

    FILE is a table of your own to start with.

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
