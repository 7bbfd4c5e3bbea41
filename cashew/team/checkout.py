"""The checkout whose team file a command means."""

import os
from pathlib import Path

from cashew import paths, repository
from cashew.errors import BadInput
from cashew.text.decode import storable
from cashew.write.writer import Writer


def checkout_of(writer: Writer, folder: str) -> tuple[str, repository.Checkout, str]:
    """The top of the working tree that holds a folder, its checkout and its project."""
    home = os.path.realpath(paths.user_home(writer.env))
    top, checkout = repository.top(Path(os.path.realpath(folder)), home), repository.locate(folder, home)
    if not (top and checkout and (project := writer.projects.id_of(str(top)))):
        raise BadInput(f"{folder} is not in a git repository. Run this in the project's checkout.")
    if storable(str(top)) != str(top):
        raise BadInput(f"The path of {top} is not valid UTF-8. Rename the folder.")
    return str(top), checkout, project
