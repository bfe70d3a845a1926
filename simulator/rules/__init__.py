"""The retry, deadline and hold rules, which the live scheduler and replay both follow.

They are pure, and count time in seconds.
"""
