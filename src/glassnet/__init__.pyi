from .errors import DataWarning as DataWarning
from .errors import DivergedError as DivergedError
from .errors import InputError as InputError

__version__: str
