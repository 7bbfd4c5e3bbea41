"""Where capture is allowed."""

from pathlib import Path

from cashew import paths
from cashew.config import Settings


def is_excluded(settings: Settings, folder: str | None) -> bool:
    if not folder or not settings.capture.exclude_projects:
        return False
    places = [Path(place).resolve() for place in (folder, paths.project_of(folder)) if place]
    excluded = [Path(place).resolve() for place in settings.capture.exclude_projects]
    return any(place.is_relative_to(other) for place in places for other in excluded)


def captures(settings: Settings, folder: str | None) -> bool:
    """Whether sessions in a folder may be learned from."""
    return settings.capture.enabled and not is_excluded(settings, folder)
