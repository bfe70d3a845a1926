"""Shares its name with a package of the standard library, which executors must not find first."""


def double(number):
    return 2 * number
