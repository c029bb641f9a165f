"""Where built programs run: here, under a prefix such as an emulator, or on another machine."""
