"""The outwait command. Nothing here is deployed."""

import sys

from outwait_cli.moved import MovedModules

# It goes first, or the usual finder would load a moved package's submodules a second time.
sys.meta_path.insert(0, MovedModules())
