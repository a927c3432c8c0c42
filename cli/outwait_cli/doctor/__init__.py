"""Checks of a deployed stack, which change no cloud resource and raise no alert."""
