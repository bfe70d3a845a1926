"""The clusters that jobs run on: connecting to one, following it, and checking jobs against it."""
