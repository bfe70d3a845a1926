"""Pure: turns what pods and logs show into a cause and a remedy."""
