"""Small neural networks that you can see through, verify and train in a blink."""

# Every name loads on first use (the list is in __init__.pyi), so a command pays only for what it needs.
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"
