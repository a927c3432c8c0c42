"""The stack on an emulator, with simulated clouds and a virtual clock."""
