"""What each command does. A handler returns the command's exit status.

Each file serves the file of the same name in `commands/`. Handlers don't import each other: what
several of them need is in `cli/` itself.
"""
