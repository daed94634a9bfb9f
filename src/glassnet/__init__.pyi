from .data.reading import read_table as read_table
from .errors import DataWarning as DataWarning
from .errors import DivergedError as DivergedError
from .errors import InputError as InputError

__version__: str
