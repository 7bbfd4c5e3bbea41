"""Where capture is allowed."""

from pathlib import Path

from cashew import paths
from cashew.config import Settings


def captures(settings: Settings, folder: str | None) -> bool:
    """Whether sessions in a folder may be learned from."""
    places = [Path(place).resolve() for place in (folder, folder and paths.project_of(folder)) if place]
    excluded = [Path(place).resolve() for place in settings.capture.exclude_projects]
    return settings.capture.enabled and not any(
        place.is_relative_to(other) for place in places for other in excluded
    )
